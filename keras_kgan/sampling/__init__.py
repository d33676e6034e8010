"""The way between a user's units and the networks', and pictures of samples."""
