import json
import os
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shotlab.core.errors import ShotlabError
from shotlab.datamodules.bbc import BBC
from shotlab.datamodules.films import Windows
from shotlab.datamodules.movienet import MovieNet
from shotlab.formats import shot_features
from shotlab.formats.arrays import read_pickle
from shotlab.formats.bbc import read_scene_starts
from shotlab.formats.demo_sets import write_bbc, write_movienet
from shotlab.formats.labels import read_numbers
from shotlab.formats.movienet import read_labels
from shotlab.formats.shot_lists import shot_edges
from shotlab.synthetic.films import demo_film
from tests.support.pickles import RunsCode

SHAPES = {"place": (6,), "cast": (4,), "action": (4,), "audio": (5, 3)}


@pytest.fixture
def root(tmp_path):
    write_movienet(tmp_path / "set", films=4, shots=20, shapes=SHAPES)
    return tmp_path / "set"


def loaded(kind, root, **settings):
    datamodule = kind(str(root), **settings)
    datamodule.load()
    return datamodule


def write_packed(root, protocol=4):
    root.mkdir()
    for seed in range(5):
        film = demo_film(seed, 20, dict.fromkeys(SHAPES, (4,)))
        content = {name: torch.from_numpy(values) for name, values in film.features.items()} | {
            "scene_transition_boundary_ground_truth": torch.from_numpy(film.labels).bool(),
            "shot_end_frame": torch.from_numpy(film.edges[1:] - 1),
            "imdb_id": f"tt{seed}",
        }
        (root / f"tt{seed}.pkl").write_bytes(pickle.dumps(content, protocol))


def assert_same(film, written):
    assert film.edges.tolist() == written.edges.tolist()
    assert film.labels.tolist() == written.labels.tolist()
    np.testing.assert_equal(film.shots(), written.features)


def test_per_shot_layout_reads_back(root):
    assert_same(loaded(MovieNet, root).films.train[1], demo_film(1, 20, SHAPES))
    assert loaded(MovieNet, root, modalities=["cast"]).spec.shapes == {"cast": [4]}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64, torch.int16, torch.bool])
def test_pickled_tensors_read_back_with_their_views(tmp_path, dtype):
    whole = (torch.arange(24) % 5).reshape(4, 6).to(dtype)
    written = {
        "whole": whole,
        "view": whole.T[1:, ::2],
        "one": whole[2, 3],
        "none": torch.empty(0, 3, dtype=dtype),
    }
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(written))
    torch.testing.assert_close(read_pickle(tmp_path / "a.pkl"), written, rtol=0, atol=0)


@pytest.mark.parametrize("protocol", [2, 5])
def test_packed_form_reads_back(tmp_path, protocol):
    write_packed(tmp_path / "set", protocol)
    (film,) = loaded(MovieNet, tmp_path / "set").films.test
    assert_same(film, demo_film(0, 20, dict.fromkeys(SHAPES, (4,))))


@pytest.mark.parametrize("protocol", [2, 5])
def test_people_are_averaged_and_nobody_is_zero(root, protocol):
    people = {"0000": [np.full(4, 1.0), np.full(4, 3.0)], "0001": [], "0002": np.empty((0, 4))}
    (root / "cast_feat/demo000.pkl").write_bytes(pickle.dumps(people, protocol))
    assert loaded(MovieNet, root).films.train[0].shots()["cast"][:4, 0].tolist() == [2, 0, 0, 0]


def test_a_film_with_nobody_takes_the_other_films_width(root):
    (root / "cast_feat/demo000.pkl").write_bytes(pickle.dumps({"0000": []}))
    np.testing.assert_equal(loaded(MovieNet, root).films.train[0].shots()["cast"], np.zeros((20, 4)))


def test_shot_files_are_read_again_only_after_a_change(root, monkeypatch):
    loaded(MovieNet, root)
    with monkeypatch.context() as patch:
        patch.setattr(shot_features, "read_npy", pytest.fail)
        patch.setattr(shot_features, "read_pickle", pytest.fail)
        loaded(MovieNet, root)
    np.save(root / "place_feat/demo000/shot_0003.npy", np.full(6, 7, np.float32))
    assert loaded(MovieNet, root).films.train[0].shots()["place"][3, 0] == 7


def test_a_damaged_pack_is_made_again(root):
    path = loaded(MovieNet, root).films.train[1].features["place"].path
    for size in (200, 0):
        os.truncate(path, size)
        assert_same(loaded(MovieNet, root).films.train[1], demo_film(1, 20, SHAPES))


@pytest.mark.parametrize(("lines", "expected"), [(3, [0, 1, 1, 0]), (4, [0, 1, 1, 1]), (5, [0, 1, 1, 1])])
def test_uncertain_labels_and_films_with_one_label_more_or_fewer(tmp_path, lines, expected):
    (tmp_path / "labels").write_text("\n".join(["0000 0", "0001 -1", "0002 1", "0003 1", "0004 0"][:lines]))
    assert read_labels(tmp_path / "labels", 5).tolist() == expected


def test_windows_pair_each_label_with_its_four_shots(root):
    film = loaded(MovieNet, root).films.train[0]
    place, windows, seen = film.shots()["place"], Windows([(film.labels, film.features)], 10, 3), set()
    for draw in [(index, seed) for index in range(len(windows)) for seed in range(20)]:
        window = windows[draw]
        start = int(np.flatnonzero((place == window["rows"]["place"][1]).all(1))[0])
        assert window["labels"].tolist() == film.labels[start : start + 10].tolist()
        np.testing.assert_equal(window["rows"]["place"], place[np.arange(start - 1, start + 12).clip(0, 19)])
        seen |= set(range(start, start + 10))
    assert seen == set(range(19))


def test_bbc_folds_test_every_episode_once(tmp_path):
    write_bbc(tmp_path, episodes=11, shots=12)
    for fold, expected in enumerate([["01", "04", "07", "10"], ["02", "05", "08", "11"], ["03", "06", "09"]]):
        films = loaded(BBC, tmp_path, fold=fold).films
        assert [film.name for film in films.test] == expected
        assert len({film.name for film in films.train + films.val + films.test}) == 11
        assert len(films.train + films.val + films.test) == 11


def test_real_bbc_counts(data):
    films = loaded(BBC, data / "bbc").films
    films = films.train + films.val + films.test
    assert sum(len(film.edges) - 1 for film in films) == 4855
    assert sum(film.labels.sum() + 1 for film in films) == 568


def overlap_splits(root):
    split = json.loads((root / "meta/split318.json").read_text())
    (root / "meta/split318.json").write_text(json.dumps(split | {"test": ["demo000"]}))


def dump(path, content):
    path.write_bytes(pickle.dumps(content))


SHOT, CAST = "place_feat/demo001/shot_0004.npy", "cast_feat/demo001.pkl"
FAULTS = {
    "missing folder": (lambda root: root.rename(root.with_name("gone")), "set: no such folder"),
    "shot width": (lambda root: np.save(root / SHOT, np.ones(9)), "shot_0004.npy: the feature width is [9]"),
    "film width": (lambda root: dump(root / CAST, {"0000": np.ones(9)}), "width of film demo001 is [9]"),
    "nan": (lambda root: np.save(root / SHOT, np.full(6, np.nan)), "shot_0004.npy: holds a NaN"),
    "most shots missing": (
        lambda root: [path.unlink() for path in root.glob("place_feat/demo001/shot_00[01][1-9].npy")],
        "has files for 2 of 20 shots",
    ),
    "extra shot": (
        lambda root: np.save(root / SHOT.replace("04", "20"), np.ones(6)),
        "other shots than the film's 20",
    ),
    "few labels": (lambda root: (root / "label318/demo001.txt").write_text("0 1"), "1 labels for 20 shots"),
    "two splits": (overlap_splits, "demo000 is in train and again in test"),
    "code": (lambda root: dump(root / CAST, {"0000": RunsCode(root / "ran")}), "only arrays are admitted"),
    "text": (lambda root: dump(root / CAST, {"0000": "words"}), "something other than numbers"),
    "code in npy": (lambda root: np.save(root / SHOT, np.array([RunsCode(root / "ran")])), "cannot be read"),
    "cut short": (lambda root: os.truncate(root / CAST, 50), "demo001.pkl: cannot be read"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_data_gets_one_clear_line(root, refusal, fault):
    damage, expected = FAULTS[fault]
    damage(root)
    assert expected in refusal(f"datamodule.root={root}")
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff0\t9\r\n12\t30\r\n",
        "0;9;\n;;\n12;30;\n\n",
        'Shots of episode 1\n\nFirst,Last\n"0","9"\n12.0, 30.0',
        "2024 export\n0 9  \r12 30",
    ],
)
def test_label_files_as_people_save_them(tmp_path, text):
    (tmp_path / "shots.txt").write_bytes(text.encode())
    assert shot_edges(read_numbers(tmp_path / "shots.txt"), tmp_path).tolist() == [0, 12, 31]


@given(st.text("0123456789 ,;.-\n\tex", max_size=40).map(str.encode) | st.binary(max_size=20))
def test_any_label_file_is_read_or_refused_by_name(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_bytes(content)
    for read in (read_labels, read_scene_starts, lambda path, _: shot_edges(read_numbers(path), path)):
        try:
            assert read(path, 3).ndim == 1
        except ShotlabError as error:
            assert str(path) in str(error)
