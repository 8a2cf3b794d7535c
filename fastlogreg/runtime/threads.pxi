# A small thread pool whose results never depend on scheduling.
#
# A task's items are dealt round-robin to lanes, and each lane sums into buffers of its own. Any thread may run
# any lane: the caller takes those that no worker has claimed, so a busy or absent worker costs time, never a
# different result. Workers spin briefly between tasks, which may be only microseconds apart, and then exit.
#
# Costs, here and in every estimate above this module, are rough nanoseconds on one core.

cdef extern from "<thread>" nogil:
    void yield_core "std::this_thread::yield"()

cdef extern from "<chrono>" nogil:
    double seconds "std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count"()

cdef extern from *:
    """
    // By this symbol threadpoolctl tells the module from other libraries whose file has the same name.
    extern "C" Py_EXPORTED_SYMBOL void fastlogreg_thread_pool() {}

    static bool start_thread(void (*function)()) {
        try {
            std::thread(function).detach();
            return true;
        } catch (const std::exception&) {
            return false;
        }
    }
    """
    bint start_thread(void (*)() noexcept nogil) noexcept nogil

cdef double LANE_COST = 20e3  # the least work that repays a hand-over to another thread
cdef int MOST_THREADS = 1024
cdef double IDLE_SECONDS = 2e-3
cdef double SIGNAL_SECONDS = 0.1

cdef enum:
    SLOTS = 64  # tasks that can share the pool at once, as those of folds do

# Per slot: whether it is taken, its lanes that no thread has begun, those not yet done, and a request to stop.
cdef atomic[int] taken[SLOTS]
cdef atomic[int] unclaimed[SLOTS]
cdef atomic[int] unfinished[SLOTS]
cdef atomic[int] cancelled[SLOTS]
cdef PyObject* shared_tasks[SLOTS]
cdef atomic[int] slots_used, workers, wanted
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
        elif self.lanes == 1 or not run_shared(self):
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


cdef bint run_shared(Task task) except -1:
    """Offer all lanes but the first to the workers. Returns False, having done nothing, if no slot is free."""
    cdef int slot = 0, lane
    cdef double checked = seconds()
    while taken[slot].exchange(1):
        slot += 1
        if slot == SLOTS:
            return False
    slots_used.store(max(slots_used.load(), slot + 1))  # the GIL keeps other callers out
    shared_tasks[slot] = <PyObject*> task
    cancelled[slot].store(0)
    unfinished[slot].store(task.lanes - 1)
    unclaimed[slot].store(task.lanes - 1)
    with nogil:
        try:
            start_workers(wanted.fetch_add(task.lanes - 1) + task.lanes - 1, slot)
            run_here(task, 0, 1)
            lane = claim(slot)
            while lane:
                unfinished[slot].fetch_sub(1)
                run_here(task, lane, lane + 1)
                lane = claim(slot)
            while unfinished[slot].load():
                yield_core()
                checked = check_signals(checked)
        finally:
            cancelled[slot].store(1)
            unfinished[slot].fetch_sub(unclaimed[slot].exchange(0))
            while unfinished[slot].load():
                yield_core()
            wanted.fetch_sub(task.lanes - 1)
            taken[slot].store(0)
    return True


cdef void start_workers(int count, int slot) noexcept nogil:
    """Workers exit as others start, so the number to start is fixed first. None is needed once every lane is begun."""
    for _ in range(count - workers.load()):
        if not (unclaimed[slot].load() and start_thread(serve)):  # without threads, the caller runs their lanes
            break
        workers.fetch_add(1)


cdef int claim(int slot) noexcept nogil:
    """Take one of a shared task's lanes, or return 0 if none is left."""
    cdef int lane = unclaimed[slot].load()
    while lane and not unclaimed[slot].compare_exchange_weak(lane, lane - 1):
        pass
    return lane


cdef void serve() noexcept nogil:
    cdef double idle_since = seconds()
    cdef Py_ssize_t item
    cdef int slot, lane
    while seconds() - idle_since < IDLE_SECONDS:
        for slot in range(slots_used.load()):
            lane = claim(slot)
            item = lane
            if lane:
                while item < (<Task> shared_tasks[slot]).n_items and not cancelled[slot].load():
                    (<Task> shared_tasks[slot]).work(item, lane)
                    item += (<Task> shared_tasks[slot]).lanes
                unfinished[slot].fetch_sub(1)
                idle_since = seconds()
                break
        else:
            yield_core()
    workers.fetch_sub(1)


def _forget_workers():
    """A forked child inherits the counters but none of the threads."""
    cdef int slot
    for slot in range(SLOTS):
        unclaimed[slot].store(0)
        taken[slot].store(0)
    workers.store(0)
    wanted.store(0)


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
    """The threads to use, for n_jobs in joblib's meaning. Only `limit_threads` overrules a positive one."""
    cdef int allowed = min(n_jobs, MOST_THREADS) if n_jobs is not None and n_jobs > 0 else available_threads()
    if 0 < thread_limit < allowed:
        allowed = <int> thread_limit
    return allowed if n_jobs is None or n_jobs > 0 else max(1, allowed + 1 + n_jobs)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
