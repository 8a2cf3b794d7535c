# Nothing here is for Python: the interface is rotation.pxd.
