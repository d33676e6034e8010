"""Rules that hold in every row: stating them, finding them, and keeping them in samples."""
