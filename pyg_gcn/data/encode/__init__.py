"""An encoder for each kind of feature."""
