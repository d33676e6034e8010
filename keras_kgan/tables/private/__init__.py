"""A differentially private generator of tables. Real rows reach only `curator.py`."""
