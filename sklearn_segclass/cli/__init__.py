"""The ``segclass`` command: argument parsing and batch running, no algorithm."""

import importlib
import signal
import sys
from collections.abc import Sequence

from sklearn_segclass.cli._parser import build_parser

MISTAKE, _SIGNALLED = 2, 128  # exit statuses; 1 means that some files were skipped


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = build_parser().parse_args(argv)
    try:
        # Imported only now, so that --help answers at once.
        module_name, function = options.run.split(":")
        module = importlib.import_module(f"{__name__}.{module_name}")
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
