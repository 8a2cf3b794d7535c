# Nothing here is for Python: the interface is assembly.pxd.
