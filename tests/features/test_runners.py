import os
import subprocess
import sys

import numpy as np
import pytest
from transformers import AutoModel, AutoTokenizer

from references.plain_writer import encode
from shotlab.core.vectors import unit
from shotlab.features.devices import has_gpu
from shotlab.features.networks import TorchRunner
from shotlab.features.runners import GraphRunner, default_models
from shotlab.features.siglip import embed_phrases
from shotlab.features.weights import DEFAULT_TEXT_MODEL, model_folder
from shotlab.synthetic.collage import collage
from tests.support.videos import reel


@pytest.mark.parametrize(("job", "source"), default_models().items())
def test_a_shipped_graph_computes_what_torch_does(job, source):
    random = np.random.default_rng(0)
    sizes = (
        [(224, 224)] * 2 if job == "siglip" else [(168, 112), (168, 112), (56, 112), (224, 224), (98, 350)]
    )
    pictures = [collage(random, *size) for size in sizes]
    ours, reference = (list(kind(job, source).run(pictures)) for kind in (GraphRunner, TorchRunner))
    for outputs, expected in zip(ours, reference, strict=True):
        for output, values in zip(outputs, expected, strict=True):
            tolerance = (0.1 if has_gpu() else 0.002) * np.abs(values).max()  # half precision on a GPU
            np.testing.assert_allclose(output, values, atol=tolerance)


def test_sentences_are_embedded_as_transformers_does():
    phrases = ["A dog", "كلب صغير", "一只狗", 80 * "very " + "long"]
    folder = model_folder(DEFAULT_TEXT_MODEL)
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    lowered = [phrase.lower() for phrase in phrases]
    tokens = tokenizer(lowered, padding="max_length", truncation=True, max_length=64, return_tensors="pt")
    expected = model.requires_grad_(False).text_model(input_ids=tokens["input_ids"]).pooler_output.numpy()
    found = embed_phrases(DEFAULT_TEXT_MODEL, phrases)
    np.testing.assert_allclose(found.vectors, unit(expected), atol=1e-5)
    assert [*found.scale, *found.bias] == pytest.approx(
        [model.logit_scale.exp().item(), model.logit_bias.item()]
    )


# The hook ends the program before ONNX Runtime is loaded, if its reports have not been switched off.
WATCHED = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime" and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
        os._exit(3)
sys.addaudithook(watch)
import shotlab
shotlab.detect_scenes("v.mp4"), shotlab.summarize("v.mp4", "summary"), shotlab.index_videos("v.mp4", "library")
shotlab.list_videos("library"), shotlab.find_copies("library"), shotlab.find_video("library", "v.mp4")
shotlab.review_server("library"), shotlab.find_text("library", "shapes")
print(*{"onnxruntime", "torch"} & set(sys.modules))
"""


@pytest.mark.skipif(has_gpu(), reason="a GPU runs the models in torch")
def test_default_commands_import_no_torch_and_report_to_nobody(tmp_path):
    encode(tmp_path / "v.mp4", reel(61, 62))
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    printed = subprocess.check_output([sys.executable, "-c", WATCHED], cwd=tmp_path, env=env, text=True)
    assert printed.split() == ["onnxruntime"]
