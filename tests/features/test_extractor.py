"""Keys must hold all that a result depends on."""

import json
import shutil
from dataclasses import replace

import pytest

from shotlab import ShotlabError
from shotlab.concepts.keyframes import KeyframeExtractor, SiglipKeyframes
from shotlab.core.files import digest
from shotlab.datamodules import films
from shotlab.datamodules.bbc import BBC
from shotlab.features.clips import ClipExtractor
from shotlab.features.layer_maxima import LayerMaxima
from shotlab.features.weights import BackboneSpec, model_folder
from shotlab.scenes.extractor import ShotExtractor
from shotlab.shots import cues, detector
from shotlab.summary.importance import ImportanceExtractor
from shotlab.summary.samples import SampleExtractor
from shotlab.video import scan

SPEC = BackboneSpec("timm/mobilenetv3_large_100.ra_in1k", 160)
FROM_SHOTS = [
    ShotExtractor(SPEC, ("place",)),
    KeyframeExtractor(SPEC),
    SiglipKeyframes(SPEC),
    SampleExtractor(SPEC),
]
ALL = [
    *FROM_SHOTS,
    LayerMaxima(SPEC),
    ClipExtractor(SPEC, 30),
    ImportanceExtractor(SPEC),
    ShotExtractor(SPEC, ("cast",)),
]


def keys(extractors):
    return {digest(extractor.key) for extractor in extractors}


def test_kinds_and_settings_have_their_own_keys():
    resized = [replace(extractor, backbone=replace(SPEC, size=96)) for extractor in ALL]
    others = [ClipExtractor(SPEC, 8), SampleExtractor(SPEC, 400)]
    assert len(keys(ALL + resized + others)) == 2 * len(ALL) + 2


@pytest.mark.parametrize("change", ["weights", "cues", "decoding"])
def test_what_follows_from_shots_depends_on_the_detector(monkeypatch, change):
    before, weights = keys(FROM_SHOTS), detector.shipped_weights()
    if change == "weights":
        monkeypatch.setattr(
            detector, "shipped_weights", lambda: weights | {"last.bias": weights["last.bias"] + 1}
        )
    else:
        monkeypatch.setattr(cues if change == "cues" else scan, "VERSION", 999)
    assert not keys(FROM_SHOTS) & before


def test_a_films_cues_depend_on_their_version(monkeypatch):
    (datamodule := BBC("demo")).load()
    before = films.cues_of(datamodule.films.test[0]).path
    monkeypatch.setattr(films, "CUES_VERSION", 999)
    assert films.cues_of(datamodule.films.test[0]).path != before


def test_a_key_follows_a_models_settings_and_not_its_place(tmp_path):
    moved, edited = (
        shutil.copytree(model_folder(SPEC.source), tmp_path / name) for name in ("moved", "edited")
    )
    config = json.loads((edited / "config.json").read_text())
    config["pretrained_cfg"]["mean"] = [0.5, 0.5, 0.5]
    (edited / "config.json").write_text(json.dumps(config))
    original, same, other = (
        LayerMaxima(replace(SPEC, source=str(source))).key for source in (SPEC.source, moved, edited)
    )
    assert original == same != other


@pytest.mark.parametrize("extractor", ALL, ids=lambda extractor: extractor.name)
def test_a_record_gives_its_extractor_back(extractor, tmp_path):
    assert type(extractor).from_record(json.loads(json.dumps(extractor.record())), tmp_path) == extractor


def test_records_of_format_1_are_read(tmp_path):
    backbone, detector = {"backbone": SPEC.record()}, {"detector": "facebook/detr-resnet-50"}
    shots = {"format": 1, "modalities": ["cast"]} | backbone | detector
    assert ShotExtractor.from_record(shots, tmp_path) == ShotExtractor(SPEC, ("cast",))
    assert ImportanceExtractor.from_record(backbone | detector, tmp_path) == ImportanceExtractor(SPEC)
    assert KeyframeExtractor.from_record(backbone, tmp_path) == KeyframeExtractor(SPEC)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"name": "clip"}, "was made with clip features"),
        ({"version": 2}, "Upgrade shotlab"),
        ({"backbone": {}}, "is incomplete"),
        ({"weights": {"detector": "others"}}, "cannot be mixed"),
    ],
)
def test_a_record_of_other_features_is_refused(tmp_path, change, expected):
    with pytest.raises(ShotlabError, match=expected):
        ImportanceExtractor.from_record(ImportanceExtractor(SPEC).record() | change, tmp_path)
