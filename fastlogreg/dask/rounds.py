"""Several fits that share their rounds, so that one read of a chunk serves them all."""

from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Thread, local
from typing import Any

_MOST_AT_ONCE = 32  # fits; each has a thread here, and its answers in memory on every worker
_ASKED, _FINISHED, _FAILED = range(3)
_ABANDONED = object()


class SharedRounds:
    """Each fit runs on a thread. Once all have asked a question or finished, the caller makes one round.

    `answer_all` takes a list of questions and returns their answers, none of which depends on the others.
    """

    def __init__(self, answer_all: Callable[[list], list]) -> None:
        self._answer_all, self._own = answer_all, local()

    def ask(self, question: Any) -> Any:
        """For a task that `run` has started: wait for the next round, and return this question's answer."""
        self._own.tell(_ASKED, question)
        if (answer := self._own.replies.get()) is _ABANDONED:
            raise InterruptedError("Another fit has failed.")
        return answer

    def run(self, tasks: Sequence[Callable[[], Any]]) -> list:
        """The tasks' results, in order. An error or Ctrl-C ends the others at their next question."""
        batches = (tasks[first : first + _MOST_AT_ONCE] for first in range(0, len(tasks), _MOST_AT_ONCE))
        return [result for batch in batches for result in self._run_together(batch)]

    def _run_together(self, tasks: Sequence[Callable[[], Any]]) -> list:
        messages: SimpleQueue = SimpleQueue()
        replies: list[SimpleQueue] = [SimpleQueue() for _ in tasks]
        results: dict[int, Any] = {}
        try:
            for index, task in enumerate(tasks):
                Thread(target=self._work, args=(index, task, messages, replies[index])).start()
            while len(results) < len(tasks):
                questions: dict[int, Any] = {}
                for _ in range(len(tasks) - len(results)):
                    index, kind, content = messages.get()
                    if kind == _FAILED:
                        raise content
                    (questions if kind == _ASKED else results)[index] = content
                answers = self._answer_all(list(questions.values())) if questions else []
                for index, answer in zip(questions, answers, strict=True):
                    replies[index].put(answer)
        finally:
            for queue in replies:
                queue.put(_ABANDONED)
        return [results[index] for index in range(len(tasks))]

    def _work(self, index: int, task: Callable[[], Any], messages: SimpleQueue, replies: SimpleQueue) -> None:
        self._own.tell, self._own.replies = lambda *message: messages.put((index, *message)), replies
        try:
            self._own.tell(_FINISHED, task())
        except BaseException as error:
            self._own.tell(_FAILED, error)
