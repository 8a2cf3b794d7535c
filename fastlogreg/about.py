"""What to put in a bug report."""

import platform
from importlib.metadata import version

from fastlogreg._version import __version__
from fastlogreg.kernels import INSTRUCTION_SET, SUPPORTED
from fastlogreg.runtime import thread_count


def show_versions() -> None:
    """Print the instruction set and thread count in use, and the versions of the main dependencies."""
    facts = {
        "fastlogreg": __version__,
        "kernels": f"{INSTRUCTION_SET} (this processor can run: {', '.join(SUPPORTED)})",
        "threads": thread_count(),
        "python": platform.python_version(),
        "platform": platform.platform(),
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in facts.items():
        print(f"{name:>12}: {value}")
