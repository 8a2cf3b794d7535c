# Nothing here is for Python: the interface is screening.pxd.
