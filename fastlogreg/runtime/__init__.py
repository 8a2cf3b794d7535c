"""Threads, work arrays, random numbers, Cholesky factors and the memory that is available."""

import threadpoolctl

from fastlogreg.runtime._runtime import thread_count
from fastlogreg.runtime.thread_limits import ThreadController

threadpoolctl.register(ThreadController)

__all__ = ["thread_count"]
