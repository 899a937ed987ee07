"""The one kind of error that users see."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130


class ShotlabError(Exception):
    """Input that the user can mend. The message names the file, the cause and the remedy."""


class ModelError(ShotlabError):
    """A pretrained model cannot be had. It ends a run over many files, which a bad file does not."""


def one_line(error: BaseException | str) -> str:
    """A message without the line breaks that libraries put in theirs."""
    return " ".join(line.strip() for line in str(error).splitlines())


def describe(error: ShotlabError | OSError) -> str:
    """The line that tells a user what went wrong."""
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Check the path, its permissions and the free space."
    return one_line(error)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the program with one line on stderr where the fault is not shotlab's own."""
    try:
        yield
    except (ShotlabError, OSError) as error:
        print(f"error: {describe(error)}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept.", file=sys.stderr)
        sys.exit(INTERRUPTED)
