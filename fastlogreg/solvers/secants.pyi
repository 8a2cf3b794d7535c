# Nothing here is for Python: the interface is secants.pxd.
