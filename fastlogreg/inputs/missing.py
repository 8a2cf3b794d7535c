"""Missing values that a conversion to numbers or to text would turn into ordinary ones."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlogreg.inputs.containers import FLOAT64

_TIMES = (np.datetime64, np.timedelta64)


def unmasked(values: Any, name: str = "y") -> Any:
    """The values, with NaN for any that is masked. NaT is refused, as NumPy would read it as -2**63."""
    if np.ma.is_masked(values):
        return values.astype(FLOAT64).filled(np.nan)
    if hasattr(values, "columns") and hasattr(values, "dtypes"):
        for column, (label, dtype) in enumerate(zip(values.columns, values.dtypes, strict=True)):
            if _may_hold_times(dtype):
                series = values.iloc[:, column] if hasattr(values, "iloc") else values[label]
                if _missing_times(np.asarray(series)).any():
                    raise _missing_time_error(name, f" See column {column} ({label!r}).")
    elif _has_no_single_dtype(values) or _may_hold_times(getattr(values, "dtype", None)):
        missing = _missing_times(np.asarray(values))
        if missing.any():
            place = f" See column {missing.any(axis=0).argmax()}." if missing.ndim == 2 else ""
            raise _missing_time_error(name, place)
    return values


def unmasked_numbers(values: Any, name: str) -> Any:
    """`unmasked`, and with NaN for pandas' NA among objects, which NumPy cannot convert to a number."""
    values = unmasked(values, name)
    if isinstance(values, list | tuple) or getattr(getattr(values, "dtype", None), "kind", "f") == "O":
        objects = np.asarray(values, dtype=object)
        missing = np.fromiter(map(_is_pandas_na, objects.flat), bool, objects.size)
        if missing.any():
            return np.where(missing.reshape(objects.shape), np.nan, objects).astype(FLOAT64)
    return values


def _is_pandas_na(value: Any) -> bool:
    return type(value).__name__ == "NAType"


def _missing_time_error(name: str, place: str) -> ValueError:
    return ValueError(f"Input {name} contains NaT, a missing time.{place} Impute or drop the missing values.")


def _has_no_single_dtype(values: Any) -> bool:
    return isinstance(values, list | tuple) or type(values).__module__.startswith("pyarrow")


def _may_hold_times(dtype: Any) -> bool:
    """For the dtypes of NumPy, pandas and polars."""
    return dtype.is_temporal() if hasattr(dtype, "is_temporal") else getattr(dtype, "kind", "f") in "MmO"


def _missing_times(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind in "Mm":
        return np.isnat(array)
    if array.dtype != object or not any(map(_is_time_type, set(map(type, array.flat)))):
        return np.zeros(array.shape, bool)
    found = (_is_time_type(type(value)) and value != value for value in array.flat)
    return np.fromiter(found, bool, array.size).reshape(array.shape)


def _is_time_type(kind: type) -> bool:
    return kind in _TIMES or kind.__name__ == "NaTType"


def refuse_missing_labels(y: Any) -> None:
    if y is not None and not sparse.issparse(y) and _has_missing_label(y):
        raise ValueError("Input y contains NaN or another missing value.")


def _has_missing_label(y: Any) -> bool:
    """scikit-learn would drop a mask, take NaT or a list's NaN for a class, or fail to sort None."""
    if np.ma.is_masked(y):
        return True
    labels = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if hasattr(labels.dtype, "na_object"):  # NumPy's variable-width text, with a marker for missing entries
        return bool(np.isnan(labels.astype(np.dtypes.StringDType(na_object=np.nan))).any())
    if labels.dtype != object:
        return bool(_missing_times(labels).any())
    return any(map(is_missing, labels.flat))


def is_missing(value: Any) -> bool:
    """Whether it is None, NaN, NaT or pandas' NA."""
    return value is None or _is_pandas_na(value) or (_can_be_unequal(value) and value != value)


def entry_error(size: float, place: str, dtype: np.dtype) -> ValueError:
    """For an entry of X that is NaN or infinite."""
    if np.isnan(size):
        return ValueError(
            f"Input X contains NaN. See {place}; impute or drop the missing values, "
            'or fit with missing="indicator".'
        )
    return ValueError(f"Input X contains infinity or a value too large for {dtype!r}. See {place}.")


def _can_be_unequal(label: Any) -> bool:
    return isinstance(label, float | np.floating) or _is_time_type(type(label))
