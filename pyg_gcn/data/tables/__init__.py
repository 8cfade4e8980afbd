"""Files to typed columns, and back. Knows nothing of graphs."""
