# Nothing here is for Python: the interface is proximal.pxd.
