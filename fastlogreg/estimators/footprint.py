"""The least memory that a fit needs, so that a hopeless one is refused before any work.

The figures are lower bounds: a model that would fit is never refused.
"""

from typing import NamedTuple

_WORKING_COPIES = 6  # of the coefficients: the point, its gradient, a step, a trial point and so on


class Footprint(NamedTuple):
    """The shape of a fit. `n_rows` counts those held at once, and `itemsize` is that of `coef_`."""

    n_rows: int
    n_features: int
    n_outputs: int
    n_parts: int
    itemsize: int

    def least_bytes(self, n_solved: int) -> float:
        """For a solver that works on `n_solved` of the features, and leaves the others at zero."""
        result = self.itemsize * self.n_outputs * self.n_features
        solving = 8 * (self.n_outputs // self.n_parts) * (self.n_rows + _WORKING_COPIES * n_solved)
        if self.n_parts > 1:  # the parts are solved in turn, and then copied into one array
            return max(solving, 2 * result)
        return solving + result

    def cause(self) -> str:
        n_classes = max(self.n_outputs, 2)
        if self.n_parts == 1 and self.n_rows > _WORKING_COPIES * self.n_features:
            remedy = "Merge rare classes, or check that y holds classes and not identifiers or measurements."
            return (
                f"The fit keeps a probability for each of {self.n_rows:,} rows and {n_classes:,} classes. "
                f"{remedy if n_classes > 2 else 'Use fewer rows at a time, as Dask input does.'}"
            )
        return (
            f"A model of {n_classes:,} classes and {self.n_features:,} features has "
            f"{self.n_outputs * self.n_features:,} coefficients. "
            f"Use fewer features{' or fewer classes' if n_classes > 2 else ''}."
        )
