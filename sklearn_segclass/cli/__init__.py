"""The ``segclass`` command: argument parsing and batch running, no algorithm."""

import gc
import importlib
import signal
import sys
from collections.abc import Sequence
from types import ModuleType

from sklearn_segclass.cli._parser import build_parser

MISTAKE, _SIGNALLED = 2, 128  # exit statuses; 1 means that some files were skipped


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = build_parser().parse_args(argv)
    try:
        # Imported only now, so that --help answers at once.
        module_name, function = options.run.split(":")
        module = _import_for_good(f"{__name__}.{module_name}")
        with importlib.import_module(f"{__name__}._console").console():
            return int(getattr(module, function)(options))
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        is_told = isinstance(error, ValueError | OSError | ImportError)
        message = str(error) if is_told else f"{type(error).__name__}: {error}"
        print("segclass: error:", *message.split(), file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt as stop:
        print("segclass: interrupted. Finished results are kept.", file=sys.stderr)
        return _SIGNALLED + int(stop.args[0] if stop.args else signal.SIGINT)


def _import_for_good(name: str) -> ModuleType:
    """Import a module, and spare the garbage collector all that this creates."""
    if name not in sys.modules:
        gc.disable()
        try:
            importlib.import_module(name)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[name]
