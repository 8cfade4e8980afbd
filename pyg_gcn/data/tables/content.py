"""A file's bytes or text, also where it is gzipped or saved as a folder of parts."""

import gzip
import re
from pathlib import Path

from pyg_gcn.errors import InputError

_PART = re.compile(r"part-\d{5}\b.*|(part[-.]\d+|[0-9a-f]{32}-\d+)\.parquet")
_SNIFFED_BYTES = 1 << 16


def format_of(path: Path) -> str:
    """The suffix in lower case, without ``.gz``. That of a folder of parts is theirs."""
    if parts := parts_of(path):
        return format_of(parts[0]) or ".parquet"
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _is_part(path: Path) -> bool:
    is_partition = "=" in path.name and path.is_dir()  # As in year=2020.
    return is_partition or bool(_PART.fullmatch(path.name))


def parts_of(path: Path) -> list[Path]:
    """The parts of one table, as Spark, Dask and Arrow save it, or none for any other path."""
    if not path.is_dir():
        return []
    parts = sorted(part for part in path.iterdir() if part.name[0] not in "._")
    is_one_table = path.suffix.lower() == ".parquet" or all(map(_is_part, parts))
    return parts if is_one_table else []


def read_bytes(path: Path) -> bytes:
    if parts := parts_of(path):
        return b"\n".join(map(read_bytes, parts))
    content = path.read_bytes()
    return gzip.decompress(content) if path.suffix.lower() == ".gz" else content


def read_start(path: Path) -> bytes:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        return file.read(_SNIFFED_BYTES)


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """Text as UTF-8, with plain line ends."""
    content = read_bytes(path)
    if encoding is not None or not content.isascii():
        content = content.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    if b"\0" in content[:_SNIFFED_BYTES]:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. If it is text, name its encoding, as in "
            "data.encoding=utf-16"
        )
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content
