import pytest

from tests.prepared import dataset_of


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes, and gives the path."""

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


@pytest.fixture
def read(write):
    def read(edges, nodes=None, name="edges.csv", **options):
        files = {"source": write(name, edges)}
        if nodes is not None:
            files["nodes"] = write("nodes.csv", nodes)
        return dataset_of({"data": files | options})

    return read
