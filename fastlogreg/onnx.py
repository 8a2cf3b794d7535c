"""The public names of ONNX export. They need the ``onnx`` extra."""

from fastlogreg.export.onnx import register_converters, to_onnx

__all__ = ["register_converters", "to_onnx"]
