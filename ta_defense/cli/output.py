"""Standard output holds only a command's results, so that a program can read it."""

import sys
from contextlib import AbstractContextManager, redirect_stdout


def prints_to_stderr() -> AbstractContextManager[object]:
    """Send what a user's model prints during the block to standard error."""
    return redirect_stdout(sys.stderr)
