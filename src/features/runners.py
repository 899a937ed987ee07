"""Running a pretrained model on pictures, by the quickest way that this machine has.

On a CPU, the default models run in ONNX Runtime: it starts in a fraction of a second, and chooses its
kernels by what the CPU has. It computes in float32 everywhere, so features agree between machines.
Any other model, and every model on a GPU, runs in torch.
"""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..core.vectors import Values
from ..video.frames import Picture
from .batching import Job, Outputs, Pictures, Runner
from .devices import has_gpu
from .weights import DEFAULT_DETECTOR, DEFAULT_TEXT_MODEL, DINO_MODEL, BackboneSpec, model_folder, model_key

if TYPE_CHECKING:
    import onnxruntime

GraphJob = Job | Literal["sentences"]

GRAPHS = Path(__file__).with_name("graphs")
WEIGHTS_FILE = "model.safetensors"
GRAPH_BATCHES: dict[Job, tuple[int, int]] = {  # a `Runner`'s batch size, and its few batches
    "pooling": (8, 6),
    "maps": (8, 6),
    "detection": (1, 1),
    "attention": (2, 1),
    "regions": (1, 1),
    "siglip": (1, 1),
}


def default_models() -> dict[Job, str]:
    return {
        "pooling": BackboneSpec.named(None).source,
        "maps": BackboneSpec.named(None).source,
        "detection": DEFAULT_DETECTOR,
        "attention": DINO_MODEL,
        "regions": DINO_MODEL,
        "siglip": DEFAULT_TEXT_MODEL,
    }


class GraphRunner(Runner):
    """A graph that ships with shotlab, filled with the weights that the user downloaded.

    Each batch takes one thread, and `run` has several under way. That is quicker than sharing a batch out.
    """

    def __init__(self, job: Job, source: str) -> None:
        self.session = graph_session(job, source)
        self.batch_size, self.few_batches = GRAPH_BATCHES[job]

    def run_batch(self, pictures: Pictures) -> Outputs:
        outputs: Outputs = self.session.run(None, {"pictures": pictures})
        return outputs


def onnx_session(graph: Path, weights: Path | None = None) -> onnxruntime.InferenceSession:
    """An ONNX Runtime session on one thread of the CPU. `weights` is for a graph that does not hold its own."""
    # Unless it is told before it is imported, ONNX Runtime reports its use to its makers.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that had imported it already
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if weights:
        mapped = np.memmap(weights, mode="r")
        options.add_external_initializers_from_files_in_memory([weights.name], [mapped], [len(mapped)])
    return onnxruntime.InferenceSession(graph.read_bytes(), options, ["CPUExecutionProvider"])


def graph_path(job: GraphJob, source: str) -> Path:
    """Where a model's graph lies. It is named after the very weights and settings that it was traced with."""
    return GRAPHS / f"{job}-{model_key(source)}.onnx"


def has_graph(job: GraphJob, source: str) -> bool:
    return graph_path(job, source).is_file() and (model_folder(source) / WEIGHTS_FILE).is_file()


def graph_session(job: GraphJob, source: str) -> onnxruntime.InferenceSession:
    return onnx_session(graph_path(job, source), model_folder(source) / WEIGHTS_FILE)


_loading = Lock()


def load_runner(job: Job, source: str) -> Runner:
    """The runner of a model for a job. It is loaded once per process, whichever threads ask."""
    with _loading:
        return _load(job, source)


@cache
def _load(job: Job, source: str) -> Runner:
    if has_graph(job, source) and not has_gpu():
        return GraphRunner(job, source)
    from .networks import TorchRunner

    return TorchRunner(job, source)


def embed(source: str, pictures: Iterable[Picture]) -> Values:
    """(pictures, width): the mean of a backbone's deepest map."""
    return np.stack([embedding.copy() for embedding, _ in load_runner("pooling", source).run(pictures)])
