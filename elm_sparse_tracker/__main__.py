"""`python -m elm_sparse_tracker` is `elm-tracker`."""

import sys

from elm_sparse_tracker.cli import main

if __name__ == '__main__':
    sys.exit(main())
