# Nothing here is for Python: the interface is descent.pxd.
