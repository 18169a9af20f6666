"""`python -m jaxatc` is the `jaxatc` command."""

import sys

from jaxatc.cli import main

if __name__ == "__main__":
    sys.exit(main())
