"""What only the one-shot generator of `mmdgan-table` needs."""
