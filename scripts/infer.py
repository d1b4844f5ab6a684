"""`harmonize apply`, as a file for launchers that want one."""

import sys

from harmonize.cli import main

if __name__ == "__main__":
    main(["apply", *sys.argv[1:]])
