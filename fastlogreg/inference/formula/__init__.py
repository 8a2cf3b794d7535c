"""Models from a formula and a table. Only `fit.py` can be imported without formulaic and pandas."""
