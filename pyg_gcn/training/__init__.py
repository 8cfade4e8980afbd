"""One loop, a small class per task, and the saved run."""
