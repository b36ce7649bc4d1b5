"""``python -m sklearn_segclass`` is the ``segclass`` command."""

import sys

from sklearn_segclass.cli import main

if __name__ == "__main__":
    sys.exit(main())
