"""The command line. Nothing here loads NumPy or Numba until a command runs."""

import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

import multiweights
from multiweights._core.errors import MultiweightsError
from multiweights.cli import commands
from multiweights.cli.console import announcing_compilation, complain

_INTERRUPTED = 130


def _app() -> App:
    app = App(
        name="multiweights",
        help="Multiplicative weights for forecasts, games, LPs and boosting, with proofs.",
        version=multiweights.__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        app.command(command, name=module.name)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    try:
        with announcing_compilation():
            _app()(list(arguments), exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (CycloptsError, MultiweightsError) as error:
        complain(error)
        return 2
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except MemoryError:
        complain("there is not enough memory for this input")
        return 1
    except KeyboardInterrupt:
        complain("interrupted")
        return _INTERRUPTED
    return 0


def main() -> None:
    """The ``multiweights`` program."""
    # Imports and compiling make many objects and little garbage; sweeps slow a short run a lot.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    if status == _INTERRUPTED:  # A normal exit would pull LLVM from under a compiling thread.
        os._exit(status)
    gc.freeze()
    sys.exit(status)
