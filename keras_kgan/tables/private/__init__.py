"""A differentially private generator of tables. Only `curator.py` and `public.py` see real rows."""
