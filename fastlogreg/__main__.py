"""``python -m fastlogreg script.py`` runs a script, or with -m a module, under `patch_sklearn`."""

import runpy
import sys
from argparse import REMAINDER, ArgumentParser
from importlib.util import find_spec
from pathlib import Path

from fastlogreg.patch import patch_sklearn


def main() -> None:
    parser = ArgumentParser(
        prog="python -m fastlogreg",
        usage="%(prog)s [-m] program [argument ...]",
        description="Run a program with fastlogreg's classes in place of scikit-learn's logistic regression.",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module's name")
    parser.add_argument("command", nargs=REMAINDER, help="the program, and the arguments to pass to it")
    options = parser.parse_args()
    if not options.command:
        parser.error("name a script to run")
    program, sys.argv = options.command[0], options.command
    patch_sklearn()
    if options.is_module:
        if find_spec(program.partition(".")[0] or "?") is None:
            parser.error(f"no module named {program!r}")
        runpy.run_module(program, run_name="__main__", alter_sys=True)
        return
    if not Path(program).exists():
        parser.error(f"cannot open {program!r}: no such file")
    if not sys.flags.safe_path:  # as Python does for a script, so that it finds the modules beside it
        sys.path[0] = str(Path(program).resolve().parent)
    runpy.run_path(program, run_name="__main__")


if __name__ == "__main__":
    main()
