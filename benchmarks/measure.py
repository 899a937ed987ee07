"""Time and memory of whole processes, for the benchmarks."""

import io
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SHOTLAB = Path(sys.executable).with_name("shotlab")
WATCH_EVERY_S = 0.1  # watching takes a share of the cores that are being measured


@dataclass
class Cost:
    seconds: float
    private_mb: float  # peak of resident memory that no file backs, over the process and its children
    output: str


def measure(*command, **environment):
    start, peak, ended = time.perf_counter(), 0, threading.Event()

    def watch_memory():
        nonlocal peak
        while not ended.wait(WATCH_EVERY_S):
            with suppress(psutil.Error):
                members = [member.memory_info() for member in (process, *process.children(recursive=True))]
                peak = max(peak, sum(memory.rss - memory.shared for memory in members))

    with tempfile.TemporaryFile("w+") as output:
        env = os.environ | {name: str(value) for name, value in environment.items()}
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, env=env)
        threading.Thread(target=watch_memory, daemon=True).start()
        process.communicate()
        seconds = time.perf_counter() - start
        ended.set()
        output.seek(0)
        text = output.read()
    if process.returncode:
        sys.exit(f"{command} failed:\n{text}")
    return Cost(seconds, peak / 1e6, text)


@contextmanager
def quietly():
    """Hide what runs in this process print. A failure still shows its error."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        yield


def real_data():
    if not os.environ.get("SHOTLAB_TEST_DATA"):
        sys.exit("This benchmark needs real data: set SHOTLAB_TEST_DATA.")
    return Path(os.environ["SHOTLAB_TEST_DATA"]).resolve()


def cold(*command):
    """`measure` with an empty feature cache."""
    with tempfile.TemporaryDirectory() as cache:
        return measure(*command, SHOTLAB_CACHE=cache)


def bare_decode(video):
    """PyAV decoding every frame on all cores, and doing nothing with it."""
    script = [
        "import av, sys",
        "container = av.open(sys.argv[1])",
        "container.streams.video[0].codec_context.thread_type = 'AUTO'",
        "for _ in container.decode(video=0): pass",
    ]
    return measure(sys.executable, "-c", "\n".join(script), video)
