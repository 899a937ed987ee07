"""`python -m shotlab.features.export` remakes the graphs in `graphs/`. It needs the `onnx` package.

A graph holds a network's structure and none of its weights. The text file beside it lists the
weights that it takes, by their names in the model's own safetensors file.
"""

import io
import warnings

import onnx
import torch
from onnx import numpy_helper
from safetensors.numpy import load_file

from ..core.files import content_digest, write_bytes, write_text
from .networks import NETWORKS
from .runners import GRAPHS, Job, graph_path
from .siglip import DEFAULT_TEXT_MODEL, siglip_spec
from .weights import DEFAULT_DETECTOR, SALIENCY_MODEL, BackboneSpec, model_folder

OPSET = 17
EXAMPLE_SIZE = (154, 252)


def default_models() -> dict[Job, str]:
    return {
        "pooling": BackboneSpec.named(None).source,
        "detection": DEFAULT_DETECTOR,
        "attention": SALIENCY_MODEL,
        "siglip": DEFAULT_TEXT_MODEL,
    }


def trace(job: Job, source: str) -> onnx.ModelProto:
    """Nothing is folded here, so the weights stay as they are stored. ONNX Runtime folds when it loads."""
    size = (siglip_spec(source).size,) * 2 if job == "siglip" else EXAMPLE_SIZE  # SigLIP takes one size only
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            NETWORKS[job](source).eval(),
            (torch.zeros((2, *size, 3), dtype=torch.uint8),),
            buffer := io.BytesIO(),  # type: ignore[arg-type]
            input_names=["pictures"],
            dynamic_axes={"pictures": {0: "batch", 1: "height", 2: "width"}},
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def take_out_weights(graph: onnx.GraphProto, source: str) -> list[str]:
    """Libraries rename weights as they load them, so the stored ones are recognised by their content."""
    stored = load_file(model_folder(source) / "model.safetensors")
    name_of = {(array.shape, content_digest(array.tobytes())): name for name, array in stored.items()}
    renamed = {}
    for tensor in graph.initializer:
        array = numpy_helper.to_array(tensor)
        if name := name_of.get((array.shape, content_digest(array.tobytes()))):
            renamed[tensor.name] = name
            tensor.name, tensor.data_location = name, onnx.TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="model.safetensors")
            tensor.ClearField("raw_data")
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    return sorted(renamed.values())


def shorten_names(graph: onnx.GraphProto) -> None:
    """The names of the steps would be most of the file."""
    kept = {output.name for output in graph.output}
    made = (name for node in graph.node for name in node.output if name not in kept)
    short = {name: f"t{number}" for number, name in enumerate(made)}
    for node in graph.node:
        node.name = node.doc_string = ""
        for names in (node.input, node.output):
            names[:] = [short.get(name, name) for name in names]


if __name__ == "__main__":
    for earlier in GRAPHS.glob("*"):
        earlier.unlink()
    for job, source in default_models().items():
        model, path = trace(job, source), graph_path(job, source)
        weights = take_out_weights(model.graph, source)
        shorten_names(model.graph)
        write_text(path.with_suffix(".txt"), "".join(f"{name}\n" for name in weights))
        write_bytes(path, model.SerializeToString())
