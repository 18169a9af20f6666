"""`python -m jaxatc.sweep` is `jaxatc sweep`."""

import sys

from jaxatc.cli import main

if __name__ == "__main__":
    sys.exit(main(["sweep", *sys.argv[1:]]))
