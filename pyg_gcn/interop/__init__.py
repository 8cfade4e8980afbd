"""networkx graphs to PyG's objects and back."""
