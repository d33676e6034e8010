"""Recipes: their schema, and building a model from one."""
