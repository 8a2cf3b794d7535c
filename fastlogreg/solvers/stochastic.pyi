# Nothing here is for Python: the interface is stochastic.pxd.
