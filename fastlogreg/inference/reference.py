"""The order of the classes in a summary, and the one that the others are compared with."""

from typing import Any

from fastlogreg.inference.fitted import BINARY, MULTINOMIAL, Fitted
from fastlogreg.inputs.categories import declared_levels


def order_classes(fitted: Fitted, y: Any, reference: Any) -> list[int]:
    """Positions in `fitted.classes`: the reference, and then the rest in their declared or sorted order."""
    classes = fitted.classes
    order = list(range(len(classes)))
    if fitted.kind not in (BINARY, MULTINOMIAL):
        if reference is not None:
            raise ValueError(f"reference needs a binary or multinomial model, but this one is {fitted.kind}.")
        return order
    if reference is not None and reference not in classes:
        raise ValueError(f"reference must be one of the classes {classes}; got {reference!r}.")
    levels = [*([] if reference is None else [reference]), *declared_levels(y), *classes]
    return sorted(order, key=lambda position: levels.index(classes[position]))
