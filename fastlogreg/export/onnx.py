"""ONNX export, on its own or through skl2onnx. It needs the ``onnx`` extra."""

from itertools import count
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import ModelProto, helper
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from fastlogreg import (
    FirthLogisticRegression,
    FractionalLogisticRegression,
    LogisticRegression,
    LogisticRegressionCV,
    OrdinalLogisticRegression,
    __version__,
)
from fastlogreg.export.scores import ML_DOMAIN, ML_OPSET, input_names, numeric_scores, table_scores
from fastlogreg.export.steps import Steps, tensor
from fastlogreg.inputs.parameters import BINARY, ONE_VS_REST
from fastlogreg.inputs.validation import read_fitted_model, read_model
from fastlogreg.path import Model

_OPSET = 13
_ESTIMATORS = (
    LogisticRegression, LogisticRegressionCV, OrdinalLogisticRegression, FractionalLogisticRegression,
    FirthLogisticRegression,
)  # fmt: skip


def to_onnx(model: Any, dtype: DTypeLike = np.float32) -> ModelProto:
    """Export a fitted estimator.

    Parameters
    ----------
    model : estimator
        Any estimator of this package, fitted without an offset.
    dtype : {numpy.float32, numpy.float64}, default=numpy.float32
        The type of the numbers that go in and come out. The arithmetic is always float64, like the model's.

    Returns
    -------
    graph : onnx.ModelProto
        Its input is "X" or, if any column is categorical, one of shape (rows, 1) named after each column.
        A classifier's outputs are "label" and "probabilities", and the fractional model's is "prediction".
    """
    if not isinstance(model, _ESTIMATORS):
        raise TypeError(
            f"Expected a fastlogreg estimator, got {type(model)}. See register_converters for pipelines."
        )
    dtype = np.dtype(dtype)
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, got {dtype}.")
    linear, expansion = _linear_part(model), model._expansion()
    taken = set(input_names(expansion)) if expansion.levels else set()
    step = Steps(name for name in map("step_{}".format, count()) if name not in taken)
    opsets = [helper.make_opsetid("", _OPSET)]
    if expansion.levels:
        inputs, scores = table_scores(step, linear, expansion, dtype)
        opsets.append(helper.make_opsetid(ML_DOMAIN, ML_OPSET))
    else:
        inputs = [tensor("X", dtype, len(expansion.labels))]
        scores = numeric_scores(step, "X", linear, expansion)
    if is_classifier(model):
        labels = _labels(model)
        outputs = [tensor("label", labels.dtype), tensor("probabilities", dtype, len(labels))]
        _classify(step, model, scores, labels, dtype, ["label", "probabilities"])
    else:
        outputs = [tensor("prediction", dtype, 1)]
        _regress(step, model, scores, dtype, "prediction")
    if clashes := sorted(taken & {"", *(output.name for output in outputs)}):
        raise ValueError(
            f"An input of the graph cannot be called {clashes[0]!r}. Rename that column, and refit."
        )
    return helper.make_model_gen_version(
        helper.make_graph(step.nodes, type(model).__name__, inputs, outputs),
        opset_imports=opsets,
        producer_name="fastlogreg",
        producer_version=__version__,
    )


def register_converters() -> None:
    """Teach skl2onnx our estimators, so that it can export pipelines that hold them."""
    from skl2onnx import update_registered_converter
    from skl2onnx.common import shape_calculator

    options: dict[str, list] = {name: [True, False] for name in ("nocl", "output_class_labels", "raw_scores")}
    options["zipmap"] = [True, False, "columns"]
    for estimator in _ESTIMATORS:
        alias = f"Fastlogreg{estimator.__name__}"
        if is_classifier(estimator()):
            shapes = shape_calculator.calculate_linear_classifier_output_shapes
            update_registered_converter(estimator, alias, shapes, _convert, options=options)
        else:
            shapes = shape_calculator.calculate_linear_regressor_output_shapes
            update_registered_converter(estimator, alias, shapes, _convert)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    from skl2onnx.common.data_types import guess_numpy_type

    model, outputs = operator.raw_operator, [output.full_name for output in operator.outputs]
    dtype = np.dtype(np.float64 if guess_numpy_type(operator.outputs[-1].type) == np.float64 else np.float32)
    step = Steps(scope.get_unique_variable_name("step") for _ in count())
    if (expansion := model._expansion()).levels:
        raise ValueError(
            "skl2onnx cannot feed categorical columns to this model. Use fastlogreg.onnx.to_onnx."
        )
    scores = numeric_scores(step, operator.inputs[0].full_name, _linear_part(model), expansion)
    if is_classifier(model):
        options = container.get_options(model, {"raw_scores": False, "nocl": False})
        labels = np.arange(len(model.classes_), dtype=np.int64) if options["nocl"] else _labels(model)
        _classify(step, model, scores, labels, dtype, outputs, options["raw_scores"])
    else:
        _regress(step, model, scores, dtype, outputs[0])
    for node in step.nodes:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        name = scope.get_unique_operator_name(node.op_type)
        container.add_node(node.op_type, list(node.input), list(node.output), name=name, **attributes)


def _labels(model: Any) -> np.ndarray:
    """Whole numbers as int64, other numbers as float64, and anything else, such as intervals, as text."""
    classes = np.asarray(model.classes_).tolist()
    if not all(isinstance(label, Real) for label in classes):
        return np.array([label if isinstance(label, bytes) else str(label) for label in classes], object)
    return np.array(classes, np.int64 if all(label == int(label) for label in classes) else np.float64)


def _linear_part(model: Any) -> Model:
    """The coefficients and intercepts of the scores. A logistic classifier gets a score for every class."""
    check_is_fitted(model, "coef_")
    if model._needs_offset:
        raise ValueError("A model fitted with an offset cannot be exported: the graph has no input for it.")
    if isinstance(model, OrdinalLogisticRegression | FractionalLogisticRegression):
        return read_model(model.coef_, getattr(model, "intercept_", 0.0))
    coef, intercept = read_fitted_model(model)
    if len(coef) > 1:
        return coef, intercept
    return np.concatenate([-coef, coef]), np.concatenate([-intercept, intercept])


def _classify(
    step: Steps,
    model: Any,
    scores: str,
    labels: np.ndarray,
    dtype: np.dtype,
    outputs: list[str],
    raw_scores: bool = False,
) -> None:
    """Add the label and the probabilities under the names in `outputs`."""
    if isinstance(model, OrdinalLogisticRegression):
        logits = scores = _ordinal_logs(step, model, scores)
    else:
        logits = scores if raw_scores else _logits(step, scores, model._current_scheme(len(labels)))
    step("Gather", step.constant(labels), step("ArgMax", scores, axis=1, keepdims=0), output=outputs[0])
    result = scores if raw_scores else step("Softmax", logits, axis=1)
    step("Cast", result, to=helper.np_dtype_to_tensor_dtype(dtype), output=outputs[1])


def _logits(step: Steps, scores: str, scheme: str) -> str:
    """Numbers whose softmax is the probabilities, from a column of scores per class."""
    if scheme == BINARY:  # softmax(-s/2, s/2) = (sigmoid(-s), sigmoid(s))
        return step("Mul", scores, 0.5)
    return step.log_sigmoid(scores) if scheme == ONE_VS_REST else scores


def _ordinal_logs(step: Steps, model: OrdinalLogisticRegression, scores: str) -> str:
    """The log of each class's probability, as the estimator computes it."""
    lower, upper, log_widths = model._class_limits()
    below, above = step("Sub", upper, scores), step("Sub", scores, lower)
    return step("Add", step("Add", step.log_sigmoid(below), step.log_sigmoid(above)), log_widths)


def _regress(step: Steps, model: Any, scores: str, dtype: np.dtype, output: str) -> None:
    low, high = model.target_bounds_
    stretched = step("Add", step("Mul", step("Exp", step.log_sigmoid(scores)), high - low), low)
    step("Cast", step("Min", stretched, high), to=helper.np_dtype_to_tensor_dtype(dtype), output=output)
