"""How far samples are from real rows, in figures and in pictures."""
