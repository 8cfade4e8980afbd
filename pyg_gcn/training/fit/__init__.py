"""The network, its batches, its objective and the loop that trains it."""
