"""A formula's two sides, and the names that they use. Only the formula's own text is ever evaluated."""

import ast
import builtins
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names
from formulaic.utils.stateful_transforms import stateful_eval

from fastlogreg.inference.formula.table import plain_column

_FROM_R = {
    "offset": " Pass it as offset=.",
    "cbind": " For counts, put the successes on the left and pass trials=.",
    "factor": " Write C(...).",
    "relevel": " Write C(x, contr.treatment(level)).",
    "ns": ' Write cr(x, df=3, constraints="center").',
}


@contextmanager
def value_errors() -> Iterator[None]:
    try:
        yield
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"The formula cannot be applied: {error}") from error


def parse(formula: Any, columns: list) -> tuple[Any, Any]:
    """The outcome's factor and the terms. A dot stands for all of `columns` that the outcome does not use."""
    if not isinstance(formula, str):
        raise TypeError(f'formula must be text, such as "y ~ a + b"; got {type(formula).__name__}.')
    available = [name for name in columns if isinstance(name, str)]
    outcome, terms = _sides(formula, available)
    used = names_in(outcome)[0]
    return (
        _sides(formula, [name for name in available if name not in used])
        if "." in formula
        else (outcome, terms)
    )


def _sides(formula: str, available: list[str]) -> tuple[Any, Any]:
    with value_errors():
        parsed: Any = Formula(formula, _context={"__formulaic_variables_available__": available})
    outcomes = list(getattr(parsed, "lhs", ()))
    if len(outcomes) != 1 or len(getattr(outcomes[0], "factors", ())) != 1 or isinstance(parsed.rhs, tuple):
        raise ValueError(
            f'The formula needs one outcome and one list of terms, as in "y ~ a + b"; got {formula!r}.'
            + _FROM_R["cbind"]
        )
    return outcomes[0].factors[0], parsed.rhs


def _syntax(factor: Any) -> tuple[list[ast.AST], dict[str, str]]:
    """The nodes of a factor that is Python, and the column that each stand-in for a quoted name means."""
    aliases: dict[str, str] = {}
    with value_errors():
        tree = ast.parse(sanitize_variable_names(factor.expr, {}, aliases), mode="eval")
    return list(ast.walk(tree)), aliases


def refuse_sums_of_flags(factors: list, frame: pd.DataFrame) -> None:
    """NumPy takes True + True to be True, where the user means a count, as in R."""
    flags = {name for name, dtype in frame.dtypes.items() if dtype.kind == "b"}
    for factor in factors:
        nodes, aliases = _syntax(factor) if factor.eval_method.value == "python" else ([], {})
        for node in nodes:
            sides = (
                (node.left, node.right)
                if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)
                else ()
            )
            if sides and all(_is_flag(side, flags, aliases) for side in sides):
                raise ValueError(
                    f"{factor.expr} adds true-or-false values, which Python would not count. "
                    "Write 1 * a + b to count them, or a | b for either."
                )


def _is_flag(node: ast.AST, flags: set[str], aliases: dict[str, str]) -> bool:
    if isinstance(node, ast.UnaryOp):
        return _is_flag(node.operand, flags, aliases)
    if isinstance(node, ast.BinOp):
        return _is_flag(node.left, flags, aliases) and _is_flag(node.right, flags, aliases)
    return isinstance(node, ast.Compare) or (
        isinstance(node, ast.Name) and aliases.get(node.id, node.id) in flags
    )


def names_in(factor: Any) -> tuple[list[str], list[str]]:
    """The names that a factor takes values from, and those that it calls."""
    if factor.eval_method.value != "python":
        return [factor.expr] * (factor.eval_method.value == "lookup"), []
    nodes, aliases = _syntax(factor)
    calls = {
        node.func: node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    values = [aliases.get(node.id, node.id) for node in names if node not in calls and node.id not in bound]
    values += [ast.literal_eval(call.args[0]) for name, call in calls.items() if name.id == "Q"]
    return list(dict.fromkeys(values)), [name.id for name in calls]


def resolve(factors: list, columns: list, n_rows: int, scope: Mapping) -> tuple[list[str], dict[str, Any]]:
    """The columns that the factors use, and what else they take from the caller's `scope`."""
    used: dict[str, None] = {}
    context = {}
    for factor in factors:
        values, called = names_in(factor)
        used |= dict.fromkeys(name for name in values if name in columns)
        for name in called + [name for name in values if name not in columns]:
            is_column = factor.eval_method.value == "lookup"
            if name in TRANSFORMS and not is_column:
                continue
            if is_column or (name not in scope and not hasattr(builtins, name)):
                raise ValueError(
                    f"The formula uses {name!r}, which is not one of the columns {columns[:30]}."
                    + _FROM_R.get(name, "")
                )
            if name in scope:
                context[name] = scope[name]
                if getattr(scope[name], "shape", ())[:1] == (n_rows,):
                    raise ValueError(
                        f"The formula uses {name!r}, which goes by row. Make it a column of the table."
                    )
    return list(used), context


def evaluate_outcome(factor: Any, frame: pd.DataFrame, context: Mapping) -> pd.Series:
    if factor.eval_method.value == "lookup":
        return frame[factor.expr]
    values = stateful_eval(factor.expr, {**TRANSFORMS, **context, **dict(frame.items())}, None, None, None)
    values = getattr(values, "__wrapped__", values)
    if np.shape(values) != (len(frame),) or pd.isna(values).any():
        raise ValueError(
            f"The outcome {factor.expr} must give one value for each row, and none may be missing."
        )
    return plain_column(pd.Series(values))
