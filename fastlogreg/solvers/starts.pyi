# Nothing here is for Python: the interface is starts.pxd.
