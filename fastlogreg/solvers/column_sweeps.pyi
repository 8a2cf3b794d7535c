# Nothing here is for Python: the interface is column_sweeps.pxd.
