"""Writing and opening SavedModel exports."""
