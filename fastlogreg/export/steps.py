"""The nodes of an ONNX graph, written as calls."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper


class Steps:
    """The nodes of a graph. Calling it adds one and returns the name of its result."""

    def __init__(self, names: Iterator[str]) -> None:
        self.nodes: list[NodeProto] = []
        self._names = names

    def __call__(self, operation: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        """An operand is the name of a result, or numbers that become a float64 constant."""
        inputs = [
            value if isinstance(value, str) else self.constant(np.asarray(value, np.float64))
            for value in operands
        ]
        self.nodes.append(helper.make_node(operation, inputs, [output or next(self._names)], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, array: np.ndarray) -> str:
        return self("Constant", value=numpy_helper.from_array(array))

    def log_sigmoid(self, scores: str) -> str:
        """min(s, 0) - log(1 + exp(-|s|)), which never overflows."""
        excess = self("Log", self("Add", self("Exp", self("Neg", self("Abs", scores))), 1))
        return self("Sub", self("Min", scores, 0), excess)

    def as_double(self, values: str) -> str:
        return self("Cast", values, to=TensorProto.DOUBLE)


def tensor(name: str, dtype: np.dtype, *shape: int) -> Any:
    """The description of an input or output that has this shape for each row."""
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), ["rows", *shape])
