"""Presets: saving, finding and checking them."""
