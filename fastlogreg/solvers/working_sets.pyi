# Nothing here is for Python: the interface is working_sets.pxd.
