"""What the config says, and what has been found, about how one file holds its table."""

from dataclasses import dataclass
from typing import Self

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.tables.sniff import Clues, Row


@dataclass(frozen=True)
class Layout:
    clues: Clues
    prefix: str = ""  # Of this table's keys in `data`.
    delimiter: str | None = None
    header: bool | None = None
    sheet: str | None = None
    comments: bool = True
    names: Row | None = None  # A header that stood in a comment.
    has_short_header: bool = False  # Whether the first row has one cell fewer than the others.

    @classmethod
    def of_source(cls, options: DataConfig, clues: Clues) -> Self:
        return cls(clues, "", options.delimiter, options.header, options.sheet, options.comments)

    @classmethod
    def of_side_table(cls, options: DataConfig, clues: Clues) -> Self:
        sheet = options.nodes_sheet
        if not str(options.source).lower().endswith((".xlsx", ".xlsm")):
            sheet = sheet or options.sheet
        delimiter, header = options.nodes_delimiter, options.nodes_header
        return cls(clues, "nodes_", delimiter, header, sheet, options.comments)

    def key(self, name: str) -> str:
        return f"data.{self.prefix}{name}"
