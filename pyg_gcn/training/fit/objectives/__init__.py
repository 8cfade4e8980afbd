"""An objective for each kind of target."""
