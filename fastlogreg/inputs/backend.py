"""How validation and the estimators reach the code for Dask input, which is built on them."""

from collections.abc import Callable
from typing import Any

# Returns that package, importing it on first use. The top-level package sets this.
dask: Callable[[], Any]
