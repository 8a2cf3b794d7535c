# Nothing here is for Python: the interface is spikes.pxd.
