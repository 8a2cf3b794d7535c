"""Tasks run side by side, and an error in any thread ends them all."""

from threading import Barrier, Event, Thread, current_thread, main_thread

import pytest

from fastlogreg.estimators.cv.workers import run_side_by_side


@pytest.mark.parametrize("caller_fails", [True, False])
def test_an_error_abandons_the_other_tasks(caller_fails):
    both_running, abandoned, late = Barrier(2, timeout=60), Event(), []

    def task():
        both_running.wait()
        if (current_thread() is main_thread()) == caller_fails:
            raise KeyboardInterrupt
        abandoned.wait(60)

    with pytest.raises(KeyboardInterrupt):
        run_side_by_side([task, task, lambda: late.append(1)], 2, abandoned)
    assert abandoned.is_set() and not late


def test_the_caller_does_everything_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(Thread, "start", refuse)
    assert run_side_by_side([int, str, list], 3, Event()) == [0, "", []]
