"""`harmonize train`, as a file for launchers that want one."""

import sys

from harmonize.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
