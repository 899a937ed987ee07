"""`python -m shotlab.features.export` remakes the graphs in `graphs/`. It needs the `onnx` package.

A graph holds a network's structure and none of its weights. For those, it points into the model's own file.
"""

import io
import json
import warnings

import onnx
import torch
from onnx.external_data_helper import set_external_data
from torch import nn

from ..core.files import content_digest, write_bytes
from .networks import NETWORKS, SiglipSentences
from .runners import GRAPHS, WEIGHTS_FILE, GraphJob, default_models, graph_path
from .siglip import TOKENS, siglip_spec
from .weights import DEFAULT_TEXT_MODEL, model_folder

OPSET = 17
EXAMPLE_SIZE = (154, 252)


def trace(job: GraphJob, source: str) -> onnx.ModelProto:
    """Trace a network without folding, so that its weights stay as stored. ONNX Runtime folds when it loads."""
    if job == "sentences":
        network: nn.Module = (sentences := SiglipSentences(source))
        name, example, axes = "words", torch.zeros((2, TOKENS, sentences.words.shape[1])), {0: "batch"}
    else:
        network = NETWORKS[job](source)
        # SigLIP takes one size only.
        size = (siglip_spec(source).size,) * 2 if job == "siglip" else EXAMPLE_SIZE
        name, example = "pictures", torch.zeros((2, *size, 3), dtype=torch.uint8)
        axes = {0: "batch", 1: "height", 2: "width"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example,),
            buffer := io.BytesIO(),  # type: ignore[arg-type]
            input_names=[name],
            dynamic_axes={name: axes},
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def stored_places(source: str) -> dict[str, tuple[int, int]]:
    """Where each weight's bytes lie in the model's file, as an offset and a length, by their digest."""
    content = (model_folder(source) / WEIGHTS_FILE).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")  # a safetensors file opens with its header's length
    header = json.loads(content[8:start])
    spans = [entry["data_offsets"] for name, entry in header.items() if name != "__metadata__"]
    in_file = [(start + low, start + high) for low, high in spans]
    return {content_digest(content[low:high]): (low, high - low) for low, high in in_file}


def take_out_weights(graph: onnx.GraphProto, source: str) -> None:
    """Point the graph's weights into the model's file. They are matched by content, since libraries rename them."""
    places = stored_places(source)
    for tensor in graph.initializer:
        if place := places.get(content_digest(tensor.raw_data)):
            set_external_data(tensor, WEIGHTS_FILE, *place)
            tensor.ClearField("raw_data")


def shorten_names(graph: onnx.GraphProto) -> None:
    """Replace the names of the graph's steps, which would be most of the file, by short ones."""
    kept = {output.name for output in graph.output}
    made = (name for node in graph.node for name in node.output if name not in kept)
    short = {name: f"t{number}" for number, name in enumerate(made)}
    for node in graph.node:
        node.name = node.doc_string = ""
        for names in (node.input, node.output):
            names[:] = [short.get(name, name) for name in names]


def export(job: GraphJob, source: str) -> None:
    model = trace(job, source)
    take_out_weights(model.graph, source)
    shorten_names(model.graph)
    write_bytes(graph_path(job, source), model.SerializeToString())


if __name__ == "__main__":
    for earlier in GRAPHS.glob("*"):
        earlier.unlink()
    for job, source in default_models().items():
        export(job, source)
    export("sentences", DEFAULT_TEXT_MODEL)
