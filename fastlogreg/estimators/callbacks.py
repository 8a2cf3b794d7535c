"""scikit-learn's callbacks (1.9 and later), fired around a fit and each of its iterations."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from fastlogreg.estimators.problem import Problem
from fastlogreg.path import Model
from fastlogreg.solvers import Solution


def has_callbacks(estimator: Any) -> bool:
    return hasattr(estimator, "_skl_callbacks")


class Hooks:
    """The hooks of one fit, and the model that they are shown."""

    def __init__(
        self, problem: Problem, starts: list[Model] | None, X: Any, y: Any, metadata: dict[str, Any]
    ) -> None:
        estimator, rows = problem.estimator, problem.n_outputs // problem.n_parts
        self._problem = problem
        self._models = list(
            starts or [(np.zeros((rows, problem.X.shape[1])), np.zeros(rows))] * problem.n_parts
        )
        X = (
            X if problem.features.expansion else problem.X
        )  # what the model that they are shown can predict from
        self._data = {"estimator": estimator, "X": X, "y": np.asarray(y)}
        self._metadata = _route(problem, metadata)
        self.root = estimator._init_callback_context(max_subtasks=problem.n_parts * problem.options.max_iter)

    def _attributes(self) -> dict[str, Any]:
        fitted = SimpleNamespace()
        self._problem.store(fitted, self._models)
        return vars(fitted)

    def begin(self, context: Any, attributes: Any = None) -> None:
        metadata = self._metadata["on_fit_task_begin"]
        context.call_on_fit_task_begin(**self._data, metadata=metadata, reconstruction_attributes=attributes)

    def end(self, context: Any, attributes: Any) -> bool:
        metadata = self._metadata["on_fit_task_end"]
        return context.call_on_fit_task_end(
            **self._data, metadata=metadata, reconstruction_attributes=attributes
        )

    def iteration(self, part: int, solution: Solution) -> bool:
        """Report a finished iteration, and return whether a callback asks to stop.

        Both hooks fire afterwards, as only then is it known that there was an iteration to do.
        """
        context = self.root.subcontext(task_name=f"{solution.solver}-iter")
        self.begin(context, self._attributes)
        self._models[part] = solution.coef.copy(), solution.intercept.copy()
        return self.end(context, self._attributes)


def _route(problem: Problem, metadata: dict[str, Any]) -> Any:
    """Each hook's metadata. As in scikit-learn, `sample_weight` includes the class weights."""
    weights = problem.part(0).weights if problem.n_parts == 1 else problem.sample_weight
    if not hasattr(problem.estimator, "_get_manual_callback_params"):  # 1.9 routes nothing to callbacks
        if metadata:
            raise TypeError(
                f"{type(problem.estimator).__name__}.fit got unexpected argument(s) {set(metadata)}. "
                "Routing metadata to callbacks needs scikit-learn 1.10."
            )
        given = None if weights is None else {"sample_weight": weights}
        return {"on_fit_task_begin": given, "on_fit_task_end": given}
    if get_config()["enable_metadata_routing"]:
        return process_routing(problem.estimator, "fit", sample_weight=weights, **metadata).callback
    return problem.estimator._get_manual_callback_params(weights)


@contextmanager
def fit_hooks(
    problem: Problem, starts: list[Model] | None, X: Any, y: Any, metadata: dict
) -> Iterator[Hooks | None]:
    """Set the estimator's callbacks up, fire them around the body, and tear them down."""
    if not has_callbacks(problem.estimator):
        yield None
        return
    from sklearn.callback._callback_support import callback_management_context

    with callback_management_context(problem.estimator):
        hooks = Hooks(problem, starts, X, y, metadata)
        hooks.begin(hooks.root)
        yield hooks
        hooks.end(hooks.root, {})
