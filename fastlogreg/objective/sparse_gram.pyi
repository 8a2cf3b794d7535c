# Nothing here is for Python: the interface is sparse_gram.pxd.
