"""ONNX export, on its own or through skl2onnx. It needs the ``onnx`` extra."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from fastlogreg import LogisticRegression, LogisticRegressionCV, __version__
from fastlogreg.inputs.parameters import BINARY, MIRRORED, ONE_VS_REST
from fastlogreg.inputs.validation import read_fitted_model

_OPSET = 13


def to_onnx(model: LogisticRegression, dtype: DTypeLike = np.float32) -> ModelProto:
    """Export a fitted estimator.

    Parameters
    ----------
    model : LogisticRegression or LogisticRegressionCV
        Fitted without an offset.
    dtype : {numpy.float32, numpy.float64}, default=numpy.float32
        The type of the input and of the probabilities. The arithmetic is always float64, like the model's.

    Returns
    -------
    graph : onnx.ModelProto
        Its input is "X", and its outputs are "label" (text or int64) and "probabilities".
    """
    if not isinstance(model, LogisticRegression):
        raise TypeError(
            f"Expected a fastlogreg estimator, got {type(model)}. See register_converters for pipelines."
        )
    dtype = np.dtype(dtype)
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, got {dtype}.")
    nodes = _nodes(model, dtype, "X", ("label", "probabilities"), map("step_{}".format, count()))

    def tensor(name: str, kind: np.dtype, *shape: int) -> Any:
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(kind), ["rows", *shape])

    labels, n_features = _labels(model), read_fitted_model(model)[0].shape[1]
    outputs = [tensor("label", labels.dtype), tensor("probabilities", dtype, len(labels))]
    graph = helper.make_graph(nodes, type(model).__name__, [tensor("X", dtype, n_features)], outputs)
    return helper.make_model_gen_version(
        graph,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="fastlogreg",
        producer_version=__version__,
    )


def register_converters() -> None:
    """Teach skl2onnx our estimators, so that it can export pipelines that hold them."""
    from skl2onnx import update_registered_converter
    from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes as output_shapes

    options: dict[str, list] = {name: [True, False] for name in ("nocl", "output_class_labels", "raw_scores")}
    options["zipmap"] = [True, False, "columns"]
    for estimator in (LogisticRegression, LogisticRegressionCV):
        alias = f"Fastlogreg{estimator.__name__}"
        update_registered_converter(estimator, alias, output_shapes, _convert, options=options)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    from skl2onnx.common.data_types import guess_numpy_type

    model, (label, probabilities) = operator.raw_operator, operator.outputs
    dtype = np.dtype(np.float64 if guess_numpy_type(probabilities.type) == np.float64 else np.float32)
    names = (scope.get_unique_variable_name("step") for _ in count())
    raw_scores = container.get_options(model, {"raw_scores": False})["raw_scores"]
    outputs = label.full_name, probabilities.full_name
    for node in _nodes(model, dtype, operator.inputs[0].full_name, outputs, names, raw_scores):
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        name = scope.get_unique_operator_name(node.op_type)
        container.add_node(node.op_type, list(node.input), list(node.output), name=name, **attributes)


def _labels(model: LogisticRegression) -> np.ndarray:
    classes = np.asarray(model.classes_)
    return classes.astype(object if classes.dtype.kind in "OUT" else np.int64)


def _nodes(
    model: LogisticRegression,
    dtype: np.dtype,
    features: str,
    outputs: tuple[str, str],
    names: Iterator[str],
    raw_scores: bool = False,
) -> list[NodeProto]:
    """The steps from `features` to the label and the probabilities. `names` yields unused names."""
    if model._needs_offset:
        raise ValueError("A model fitted with an offset cannot be exported: the graph has no input for it.")
    coef, intercept = read_fitted_model(model)
    scheme = model._current_scheme(len(coef))
    if scheme in (BINARY, MIRRORED):
        coef, intercept = np.concatenate([-coef, coef]), np.concatenate([-intercept, intercept])
    nodes = []

    def step(operation: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        inputs = [
            value if isinstance(value, str) else constant(np.asarray(value, np.float64)) for value in operands
        ]
        nodes.append(helper.make_node(operation, inputs, [output or next(names)], **attributes))
        return nodes[-1].output[0]

    def constant(array: np.ndarray) -> str:
        return step("Constant", value=numpy_helper.from_array(array))

    # On uncentred columns such as dates a score is the small difference of large terms, which float32 loses.
    rows = step("Cast", features, to=TensorProto.DOUBLE)
    scores = step("Add", step("MatMul", rows, coef.T), intercept)
    step("Gather", constant(_labels(model)), step("ArgMax", scores, axis=1, keepdims=0), output=outputs[0])
    result = scores if raw_scores else step("Softmax", _logits(step, scores, scheme), axis=1)
    step("Cast", result, to=helper.np_dtype_to_tensor_dtype(dtype), output=outputs[1])
    return nodes


def _logits(step: Callable[..., str], scores: str, scheme: str) -> str:
    """Numbers whose softmax is the probabilities, from a column of scores per class."""
    if scheme == BINARY:  # softmax(-s/2, s/2) = (sigmoid(-s), sigmoid(s))
        return step("Mul", scores, 0.5)
    if scheme == ONE_VS_REST:  # log sigmoid(s) = min(s, 0) - log(1 + exp(-|s|))
        excess = step("Log", step("Add", step("Exp", step("Neg", step("Abs", scores))), 1))
        return step("Sub", step("Min", scores, 0), excess)
    return scores
