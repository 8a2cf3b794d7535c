# Nothing here is for Python: the interface is loss_sweeps.pxd.
