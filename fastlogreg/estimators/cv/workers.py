"""Python tasks run side by side.

`ThreadPoolExecutor` refuses work once the main thread has ended, so these are plain threads.
"""

from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any


def run_side_by_side(tasks: Sequence[Callable[[], Any]], workers: int, abandoned: Event) -> list:
    """The tasks' results in order, from `workers` threads, of which the caller is one.

    An error or Ctrl-C sets `abandoned`, for running tasks to see, and is raised without waiting for them.
    """
    results: list = [None] * len(tasks)
    errors: list[BaseException] = []
    waiting: SimpleQueue[int] = SimpleQueue()
    for index in range(len(tasks)):
        waiting.put(index)

    def work() -> None:
        while not abandoned.is_set():
            try:
                index = waiting.get_nowait()
            except Empty:
                return
            results[index] = tasks[index]()

    def work_for_caller() -> None:
        try:
            work()
        except BaseException as error:
            errors.append(error)
            abandoned.set()

    try:
        threads = _start(work_for_caller, workers - 1)
        work()
        for thread in threads:
            if not errors:
                thread.join()
    except BaseException:
        abandoned.set()
        raise
    if errors:
        raise errors[0]
    return results


def _start(target: Callable[[], None], count: int) -> list[Thread]:
    """Up to `count` running threads. Python may refuse to start any while it shuts down."""
    threads = []
    for _ in range(count):
        thread = Thread(target=target)
        try:
            thread.start()
        except RuntimeError:
            break
        threads.append(thread)
    return threads
