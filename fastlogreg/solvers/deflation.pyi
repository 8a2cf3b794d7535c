# Nothing here is for Python: the interface is deflation.pxd.
