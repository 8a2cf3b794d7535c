"""The version stamp in pickles, which scikit-learn gives only to its own estimators."""

from typing import Any

from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils.fixes import parse_version

from fastlogreg._version import __version__
from fastlogreg.inputs.caller import warn
from fastlogreg.inputs.expansion import store_columns


class VersionStampMixin:
    """Pickles open silently in the release that wrote them and in later ones; an earlier one warns."""

    # The name and default of each parameter that the pickles of some earlier release lack.
    _added_parameters: tuple[tuple[str, Any], ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_fastlogreg_version": __version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(dict(self._added_parameters) | state)
        if "n_iter_" in state:  # 0.1.0 proved nothing
            vars(self).setdefault("gap_", float("inf"))
            if "levels_" not in state:  # every column was a number
                store_columns(self, state.get("feature_names_in_"), state.get("n_features_in_", 0), None)
        written_by = vars(self).pop("_fastlogreg_version", __version__)
        if written_by != __version__ and parse_version(written_by) > parse_version(__version__):
            warn(
                InconsistentVersionWarning(
                    estimator_name=f"fastlogreg.{type(self).__name__}",
                    current_sklearn_version=__version__,
                    original_sklearn_version=written_by,
                )
            )
