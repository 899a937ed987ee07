"""The one kind of error that users see."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130


class ShotlabError(Exception):
    """Input that the user can mend. The message names the file, the cause and the remedy."""


class SetupError(ShotlabError):
    """A fault that no one file causes. It ends a run over many files, which a bad file does not."""


class ModelError(SetupError):
    """A pretrained model cannot be had."""


def one_line(error: BaseException | str) -> str:
    """A message without the line breaks that libraries put in theirs."""
    return " ".join(line.strip() for line in str(error).splitlines())


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a file's name cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", text)


def describe(error: ShotlabError | OSError) -> str:
    """The line that tells a user what went wrong."""
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Check the path, its permissions and the free space."
    return one_line(error)


def leave_out(faults: list[str], allowed: bool, option: str) -> str:
    """Refuse a set for all of its bad members at once or, if they may be left out, return the note of that."""
    listed = " ".join(f"({number}) {fault}" for number, fault in enumerate(faults, 1))
    if allowed:
        return f"left out {len(faults)} that cannot be read: {listed}"
    if len(faults) == 1:
        raise ShotlabError(f"{faults[0]} {option} goes on without it.")
    raise ShotlabError(
        f"{len(faults)} cannot be read. Mend them, or go on without them with {option}. {listed}"
    )


@contextmanager
def gpu_memory_errors() -> Iterator[None]:
    """Turn the several kinds of out-of-memory `RuntimeError` from CUDA and its libraries into a `SetupError`."""
    try:
        yield
    except RuntimeError as error:
        if not re.search(r"(CUDA|HIP).*out of memory|_STATUS_ALLOC_FAILED", str(error)):
            raise
        raise SetupError(
            "The GPU is out of memory. Finished work is kept. Lower datamodule.batch_size, free the GPU, "
            "or choose another device with --device or SHOTLAB_DEVICE."
        ) from None


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the program with one line on stderr where the fault is not shotlab's own."""
    try:
        with gpu_memory_errors():
            yield
    except (ShotlabError, OSError) as error:
        print(f"error: {printable(describe(error))}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("error: out of memory. Finished work is kept. Split the input, or allow more.", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept.", file=sys.stderr)
        sys.exit(INTERRUPTED)
