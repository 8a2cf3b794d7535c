# Nothing here is for Python: the interface is preconditioners.pxd.
