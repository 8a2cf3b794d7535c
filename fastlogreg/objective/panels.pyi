# Nothing here is for Python: the interface is panels.pxd.
