import os
import sys

# `-m` puts the working directory first, where a project's `click.py` would be taken for the library.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():
    del sys.path[0]

from oracle_audit.cli import main

main()
