"""The same as `pyg-gcn train [CONFIG] [key=value ...]`."""

import sys

from pyg_gcn.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
