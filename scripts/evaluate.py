"""`harmonize evaluate`, as a file for launchers that want one."""

import sys

from harmonize.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
