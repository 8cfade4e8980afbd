"""A reader for each kind of source."""
