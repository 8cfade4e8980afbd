from pyg_gcn.cli import main

main()
