"""The run folder, and what a saved model can do."""
