# Nothing here is for Python: the interface is outliers.pxd.
