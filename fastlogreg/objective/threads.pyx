"""A small thread pool whose results never depend on scheduling.

A task's items are dealt round-robin to lanes, and each lane sums into buffers of its own. Any thread may run
any lane: the caller takes those that no worker has claimed, so a busy or absent worker costs time, never a
different result. Workers spin briefly between tasks, which may be only microseconds apart, and then exit.

Costs, here and in every estimate above this module, are rough nanoseconds on one core.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from libcpp.atomic cimport atomic

import os
from functools import cache

import joblib

cdef extern from "<thread>" nogil:
    cdef cppclass Thread "std::thread":
        void detach()

    Thread start_thread "std::thread"(void (*)() noexcept nogil) except +
    void yield_core "std::this_thread::yield"()

cdef extern from "<chrono>" nogil:
    double seconds "std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count"()

cdef extern from *:
    """
    // By this symbol threadpoolctl tells the module from other libraries whose file has the same name.
    extern "C" Py_EXPORTED_SYMBOL void fastlogreg_thread_pool() {}
    """

cdef double LANE_COST = 20e3  # the least work that repays a hand-over to another thread
cdef double IDLE_SECONDS = 2e-3
cdef double SIGNAL_SECONDS = 0.1

cdef atomic[int] in_use, workers, unclaimed, unfinished, cancelled
cdef PyObject* shared_task
cdef Py_ssize_t thread_limit = 0  # 0 means none


cdef class Task:
    cdef void plan(self, Py_ssize_t n_items, double cost, int threads) noexcept:
        self.n_items, self.cost = n_items, cost
        self.lanes = <int> max(1, min(<double> min(threads, n_items), cost / LANE_COST))

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        pass

    cdef int run(self) except -1:
        """Work through every item, or raise what a signal handler raises."""
        cdef Py_ssize_t item
        if not worth_threads(self.cost):
            for item in range(self.n_items):
                self.work(item, 0)
        elif self.lanes > 1 and not in_use.exchange(1):
            try:
                run_shared(self)
            finally:
                in_use.store(0)
        else:
            with nogil:
                run_here(self, 0, self.lanes)
        return PyErr_CheckSignals()


cdef bint worth_threads(double cost) noexcept:
    return cost >= 2 * LANE_COST


cdef int run_here(Task task, int first_lane, int last_lane) except -1 nogil:
    cdef double checked = seconds()
    cdef Py_ssize_t item
    cdef int lane
    for lane in range(first_lane, last_lane):
        item = lane
        while item < task.n_items:
            task.work(item, lane)
            item += task.lanes
            checked = check_signals(checked)
    return 0


cdef double check_signals(double checked) except? -1 nogil:
    if seconds() - checked < SIGNAL_SECONDS:
        return checked
    with gil:
        PyErr_CheckSignals()
    return seconds()


cdef int run_shared(Task task) except -1:
    global shared_task
    cdef int lane = 0
    cdef double checked = seconds()
    while workers.load() < task.lanes - 1:
        try:
            start_thread(serve).detach()
        except RuntimeError:  # no more threads to be had: the caller runs their lanes
            break
        workers.fetch_add(1)
    shared_task = <PyObject*> task
    cancelled.store(0)
    unfinished.store(task.lanes - 1)
    unclaimed.store(task.lanes - 1)
    with nogil:
        try:
            run_here(task, 0, 1)
            lane = claim()
            while lane:
                unfinished.fetch_sub(1)
                run_here(task, lane, lane + 1)
                lane = claim()
            while unfinished.load():
                yield_core()
                checked = check_signals(checked)
        finally:
            cancelled.store(1)
            unfinished.fetch_sub(unclaimed.exchange(0))
            while unfinished.load():
                yield_core()
    return 0


cdef int claim() noexcept nogil:
    """Take one of the shared task's lanes, or return 0 if none is left."""
    cdef int lane = unclaimed.load()
    while lane and not unclaimed.compare_exchange_weak(lane, lane - 1):
        pass
    return lane


cdef void serve() noexcept nogil:
    cdef double idle_since = seconds()
    cdef Py_ssize_t item
    cdef int lane
    while seconds() - idle_since < IDLE_SECONDS:
        lane = claim()
        if not lane:
            yield_core()
            continue
        item = lane
        while item < (<Task> shared_task).n_items and not cancelled.load():
            (<Task> shared_task).work(item, lane)
            item += (<Task> shared_task).lanes
        unfinished.fetch_sub(1)
        idle_since = seconds()
    workers.fetch_sub(1)


def _forget_workers():
    """A forked child inherits the counters but none of the threads."""
    unclaimed.store(0)
    workers.store(0)
    in_use.store(0)


@cache
def _cores(affinity):
    """joblib reads the container's quota from files, so ask it only when the affinity changes."""
    return joblib.cpu_count()


cdef int available_threads() except -1:
    """As many as CPU affinity and quota, and OMP_NUM_THREADS, allow."""
    cdef int allowed = _cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdecimal() and int(limit):
        allowed = min(allowed, int(limit))
    return allowed


def limit_threads(Py_ssize_t limit):
    """Limit the whole process. threadpoolctl lifts a limit by setting the full count, so that means none."""
    global thread_limit
    thread_limit = limit if 0 < limit < available_threads() else 0


cpdef int thread_count(n_jobs=None) except -1:
    """The threads to use, given those available, `limit_threads`, and n_jobs in joblib's meaning."""
    cdef int allowed = available_threads()
    if 0 < thread_limit < allowed:
        allowed = <int> thread_limit
    if n_jobs is None:
        return allowed
    return max(1, min(allowed, n_jobs if n_jobs > 0 else allowed + 1 + n_jobs))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
