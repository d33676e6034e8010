"""SavedModel exports, and the local server."""
