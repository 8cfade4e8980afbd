"""Chooses a recipe on validation scores."""
