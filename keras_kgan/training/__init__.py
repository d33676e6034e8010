"""Recipes, the run folder, and training through `fit`."""
