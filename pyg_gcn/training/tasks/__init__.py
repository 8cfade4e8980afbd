"""A class for each task."""
