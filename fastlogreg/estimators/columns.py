"""What a fitted estimator says about its columns."""

from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastlogreg.inputs.expansion import Expansion, Label, fitted_expansion, fitted_labels

# The parameters that pickles from before tables lack.
TABLE_PARAMETERS: tuple[tuple[str, Any], ...] = (
    ("categorical_features", "from_dtype"),
    ("missing", "error"),
    ("standardize", False),
    ("groups", None),
)


class TableMixin:
    """The attributes that map input columns to those of `coef_`. `LogisticRegression` describes them."""

    coef_: Any
    missing: str
    levels_: dict[Label, np.ndarray]
    reference_levels_: dict[Label, Any]
    unpenalised_columns_: tuple[Label, ...]
    fill_values_: dict[Label, float]
    flagged_columns_: tuple[Label, ...]

    def _expansion(self) -> Expansion:
        check_is_fitted(self, "coef_")
        return fitted_expansion(self) or Expansion(fitted_labels(self, np.shape(self.coef_)[-1]))

    @property
    def coef_names_(self) -> np.ndarray:
        """The name of each column of `coef_`, such as "age" or "job[admin]"."""
        return np.array(self._expansion().coef_names, dtype=object)

    @property
    def coef_columns_(self) -> np.ndarray:
        """For each column of `coef_`, the position of the input column that it comes from."""
        widths = self._expansion().widths
        return np.arange(len(widths)).repeat(widths)

    def _tag_inputs(self, tags: Tags) -> Tags:
        tags.input_tags.allow_nan = self.missing == "indicator"
        tags.input_tags.sparse = not tags.input_tags.allow_nan
        return tags
