"""Files and DataFrames: their cells, before any kind of column is known."""
