"""Lets `threadpoolctl` see and limit the thread pool."""

from threadpoolctl import LibController

from fastlogreg._version import __version__
from fastlogreg.runtime._runtime import limit_threads, thread_count


class ThreadController(LibController):
    """threadpoolctl finds the compiled module by its file name and a symbol that it exports."""

    user_api = "openmp"  # the pool is not OpenMP's, but obeys the same limits, as it does OMP_NUM_THREADS
    internal_api = "fastlogreg"
    filename_prefixes = ("_runtime.",)
    check_symbols = ("fastlogreg_thread_pool",)

    def get_num_threads(self) -> int:
        return thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        limit_threads(num_threads)

    def get_version(self) -> str:
        return __version__
