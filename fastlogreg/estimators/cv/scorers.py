"""Scorers: which labels they see, and what they are told about the classes."""

from collections.abc import Mapping
from copy import copy
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object


def scorer_for(scoring: Any) -> Any:
    """The scorer for `scoring`. A name cannot state routing requests, so it requests the sample weights."""
    scorer = get_scorer(scoring)
    if isinstance(scoring, str) and get_config()["enable_metadata_routing"]:
        scorer.set_score_request(sample_weight=True)
    return scorer


def _parameters(scorer: Any) -> Mapping[str, Parameter]:
    return signature(getattr(scorer, "_score_func", scorer)).parameters


def _has_stock_metric(scorer: Any) -> bool:
    """Whether the scorer wraps one of scikit-learn's own metrics, as those given by name do."""
    return str(getattr(getattr(scorer, "_score_func", None), "__module__", "")).startswith("sklearn.")


def needs_own_labels(scorer: Any, metadata: dict[str, Any]) -> bool:
    """Whether the scorer names a label, or runs code of the user's, which might."""
    if not _has_stock_metric(scorer):
        return True
    given = scorer._kwargs | metadata
    return given.get("pos_label") is not None or given.get("labels") is not None


def takes_weights(scorer: Any, sample_weight_given: bool) -> bool:
    """Class weights alone are not forced on a metric that has no use for weights."""
    if get_config()["enable_metadata_routing"]:
        return bool(get_routing_for_object(scorer).consumes("score", ["sample_weight"]))
    return sample_weight_given or any(
        parameter.name == "sample_weight" or parameter.kind is Parameter.VAR_KEYWORD
        for parameter in _parameters(scorer).values()
    )


def informed(scorer: Any, classes: np.ndarray, metadata: dict[str, Any], in_fold: bool) -> Any:
    """The scorer, with what the user left unsaid about the classes filled in.

    A stock metric takes the second of two classes as positive. The rows may lack a class, so a metric that
    accepts `labels` gets them all. Outside a fold, a metric of predicted labels does not: there a macro
    average covers the labels that occur, as it does everywhere in scikit-learn.
    """
    if not hasattr(scorer, "_score_func"):
        return scorer
    parameters, of_labels = _parameters(scorer), scorer._response_method == "predict"
    unsaid: dict[str, Any] = {}
    if "labels" in parameters and (in_fold or not of_labels):
        default = parameters["labels"].default  # functools.partial shows its arguments as defaults
        if default is None or default is Parameter.empty:
            unsaid["labels"] = classes
    if "pos_label" in parameters and len(classes) == 2 and _has_stock_metric(scorer):
        averaged = of_labels and scorer._kwargs.get("average", "binary") != "binary"
        unsaid["pos_label"] = None if averaged else classes.tolist()[1]
    result = copy(scorer)
    result._kwargs = {name: value for name, value in unsaid.items() if name not in metadata} | scorer._kwargs
    return result
