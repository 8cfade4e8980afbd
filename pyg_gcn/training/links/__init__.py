"""Scores for pairs of nodes: from a network, from the graph itself, and the two mixed."""
