"""ONNX export. Importing this module teaches skl2onnx our estimators, alone or inside a pipeline.

It needs the ``onnx`` extra. ``to_onnx`` is skl2onnx's function of that name.
"""

from typing import Any

import numpy as np
from skl2onnx import to_onnx, update_registered_converter
from skl2onnx.algebra import onnx_ops as ops
from skl2onnx.common.data_types import DoubleTensorType, guess_proto_type
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from fastlogreg import LogisticRegression, LogisticRegressionCV
from fastlogreg.estimators.inputs import read_fitted_model
from fastlogreg.estimators.params import BINARY, MIRRORED, ONE_VS_REST

__all__ = ["to_onnx"]


def _labels(classes: Any) -> np.ndarray:
    """ONNX classifiers have text or int64 labels."""
    classes = np.asarray(classes)
    return classes.astype(object if classes.dtype.kind in "OUT" else np.int64)


def _probabilities(scores: Any, scheme: str, dtype: Any, opset: int) -> Any:
    """A softmax in every scheme, of scores that have a column per class."""
    if scheme == BINARY:  # softmax(-s/2, s/2) = (sigmoid(-s), sigmoid(s))
        scores = ops.OnnxMul(scores, np.array([0.5], dtype), op_version=opset)
    elif scheme == ONE_VS_REST:  # log sigmoid(s) = min(s, 0) - log(1 + exp(-|s|))
        decay = ops.OnnxExp(
            ops.OnnxNeg(ops.OnnxAbs(scores, op_version=opset), op_version=opset), op_version=opset
        )
        excess = ops.OnnxLog(ops.OnnxAdd(decay, np.ones(1, dtype), op_version=opset), op_version=opset)
        scores = ops.OnnxSub(
            ops.OnnxMin(scores, np.zeros(1, dtype), op_version=opset), excess, op_version=opset
        )
    return ops.OnnxSoftmax(scores, axis=1, op_version=opset)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, opset = operator.raw_operator, container.target_opset
    if model._needs_offset:
        raise ValueError("A model fitted with an offset cannot be exported: the graph has no input for it.")
    coef, intercept = read_fitted_model(model)
    scheme = model._current_scheme(len(coef))
    if scheme in (BINARY, MIRRORED):
        coef, intercept = np.concatenate([-coef, coef]), np.concatenate([-intercept, intercept])

    (features,), (label, probability) = operator.inputs, operator.outputs
    dtype = np.float64 if isinstance(probability.type, DoubleTensorType) else np.float32
    features = ops.OnnxCast(features, to=guess_proto_type(probability.type), op_version=opset)
    products = ops.OnnxMatMul(features, coef.T.astype(dtype), op_version=opset)
    scores = ops.OnnxAdd(products, intercept.astype(dtype), op_version=opset)
    best = ops.OnnxArgMax(scores, axis=1, keepdims=0, op_version=opset)
    ops.OnnxGather(_labels(model.classes_), best, op_version=opset, output_names=[label]).add_to(
        scope, container
    )
    if not container.get_options(model, {"raw_scores": False})["raw_scores"]:
        scores = _probabilities(scores, scheme, dtype, opset)
    ops.OnnxIdentity(scores, op_version=opset, output_names=[probability]).add_to(scope, container)


for _estimator in (LogisticRegression, LogisticRegressionCV):
    update_registered_converter(
        _estimator,
        f"Fastlogreg{_estimator.__name__}",
        calculate_linear_classifier_output_shapes,
        _convert,
        options={
            "zipmap": [True, False, "columns"],
            "nocl": [True, False],
            "output_class_labels": [False, True],
            "raw_scores": [True, False],
        },
    )
