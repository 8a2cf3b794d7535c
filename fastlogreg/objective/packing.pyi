# Nothing here is for Python: the interface is packing.pxd.
