# Nothing here is for Python: the interface is orthants.pxd.
