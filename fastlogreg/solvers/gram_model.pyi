# Nothing here is for Python: the interface is gram_model.pxd.
