"""From seeds to samples in a user's units, and pictures of them."""
