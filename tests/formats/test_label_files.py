"""Label files as people save them, and as nobody should."""

import re
from dataclasses import is_dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotlab import ShotlabError
from shotlab.core.files import write_text
from shotlab.formats.bbc import read_scene_starts
from shotlab.formats.labels import read_numbers, read_table, read_vectors
from shotlab.formats.movienet import read_labels, read_split
from shotlab.formats.multisensor import FileNames, read_concept_labels, read_names
from shotlab.formats.rank_labels import read_rank_labels
from shotlab.formats.shot_lists import shot_edges
from shotlab.formats.split_files import read_split_file
from shotlab.formats.vcdb import read_reviews, read_vcdb

CLEAN = "video,start_s\na.mp4,0\nb b.mp4,75.5\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Video;Start (s)\na.mp4;0\n;\nb b.mp4;75,5\n",
        "My scenes, 2024\n\nnote\tSTART_S\tVIDEO\nx\t00:00:00\ta.mp4\n\t1:15.5\t b b.mp4 \n",
        'sep=,\n"video","start_s",\n"a.mp4","0",\nvideo,start_s\n"b b.mp4","75,5"',
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    rows = read_table(tmp_path / "t.csv", "video", "start_s")
    assert [(row.cells["video"], row.seconds("start_s")) for row in rows] == [("a.mp4", 0), ("b b.mp4", 75.5)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CLEAN.encode("utf-16"), "Save it again as UTF-8"),
        (CLEAN.encode() + b'c.mp4,"1,200"\n', "may mark decimals or thousands"),
        (b"video,start\n", "no header with the columns video, start_s"),
        (CLEAN.encode() + b'"c.mp4,3\n', "Check its quotes"),
        (CLEAN.encode() + b",3\n", "line 4: has no video"),
    ],
)
def test_an_unclear_table_names_the_cause(tmp_path, content, expected):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ShotlabError, match=expected):
        [row.seconds("start_s") for row in read_table(tmp_path / "t.csv", "video", "start_s")]


def concept_labels(root):
    return read_concept_labels(root, FileNames("", "keyframes", "videos", "ranges"), 2, labelled=True)


READERS = {  # a file, its clean content, and what reads it
    "shots": ("0 9\n10 19\n", lambda root: shot_edges(read_numbers(root / "shots"), root / "shots")),
    "boundaries": ("0000 0\n0001 -1\n", lambda root: read_labels(root / "boundaries", 3)),
    "scenes": ("0,2,5\n", lambda root: read_scene_starts(root / "scenes", 5)),
    "split.json": (
        '{"train": ["a"], "val": ["b"], "test": ["c"]}',
        lambda root: read_split(root / "split.json"),
    ),
    "split.csv": (
        "video,split\na,train\nb,test\n",
        lambda root: read_split_file(root / "split.csv", ["a", "b"]),
    ),
    "ranges": ("a 1-1\nb 2-2\n", concept_labels),
    "keyframes": ("001 1 1 1 1\n001 1 2 -1 1\n", concept_labels),
    "videos": ("001 1 a 1 1\n001 1 b -1 1\n", concept_labels),
    "names": ("001 fire\n", lambda root: read_names(root / "names", ["001"])),
    "vectors": ("0.5 1e-3\n2 3\n", lambda root: read_vectors(root / "vectors")),
    "annotation/t.txt": ("a.mp4,a.mp4,00:00:01,00:00:02,00:00:03,00:00:04\n", read_vcdb),
    "ranks.txt": ("video,frame,path,rank\nv,1,names,0\n", lambda root: read_rank_labels(root, "ranks.txt")),
    "v.json": ('{"names": {"r": 0, "t": 6.0}}', lambda root: read_rank_labels(root, "v.json")),
    "reviews": (
        "kind,decision,a,b,a_start_s,a_end_s,b_start_s,b_end_s\npair,accepted,names,names,0,1,0,1\n",
        lambda root: read_reviews(root / "reviews"),
    ),
}


def plain(value):
    """A reader's result, without the lines that it came from."""
    if is_dataclass(value):
        return plain({name: part for name, part in vars(value).items() if name != "place"})
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    return list(map(plain, value)) if isinstance(value, list | np.ndarray) else value


def read(root, name, change=str):
    for file, (text, _) in (READERS | {"core_dataset/t/a.mp4": ("", None)}).items():
        write_text(root / file, change(text) if file == name else text)
    return plain(READERS[name][1](root))


FORMS = {
    "from Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: re.sub("[ ,]", ";", text),
    "tabs": lambda text: re.sub("[ ,]", "\t", text),
    "quoted": lambda text: re.sub(r"[^ ,\n]+", r'"\g<0>"', text),
    "capitals in the header": lambda text: re.sub(r"\A(video|kind),.*", lambda line: line[0].upper(), text),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
    "a title": lambda text: "Labels of the second batch, 2024\n\n" + text,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [name for name in READERS if not name.endswith(".json")])
def test_each_reader_gives_the_same_for_each_form(tmp_path, name, form):
    assert read(tmp_path, name, FORMS[form]) == read(tmp_path, name)


@pytest.mark.parametrize("name", ["shots", "boundaries", "keyframes"])
def test_numbers_as_numpy_saves_them(tmp_path, name):
    def saved(text):
        return re.sub(r"-?[0-9]+", lambda number: f"{int(number[0]):.18e}", text)

    assert read(tmp_path, name, saved) == read(tmp_path, name)


@pytest.mark.parametrize(
    ("name", "right", "wrong", "expected"),
    [
        ("shots", "0", "#N/A", "line 1: '#N/A' is not a whole number"),
        ("vectors", "0.5", "#DIV/0!", "line 1: could not convert"),
        ("annotation/t.txt", "a.mp4", "a", "line 1: a is not in"),
        ("reviews", "accepted", "yes", "line 2: the decision is 'yes'"),
    ],
)
def test_a_fault_in_the_first_row_is_not_passed_over(tmp_path, name, right, wrong, expected):
    with pytest.raises(ShotlabError, match=expected):
        read(tmp_path, name, lambda text: text.replace(right, wrong, 1))


JUNK = st.sampled_from(
    [
        "",
        "\n",
        ",",
        ";",
        '"',
        " ",
        "-",
        "\0",
        "9" * 400,
        "x" * 300,
        "٣",
        "²",
        "nan",
        "[",
        "{",
        "\ufeff",
        ".",
        "/",
    ]
)


@pytest.mark.parametrize("name", READERS)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), JUNK), max_size=4))
def test_a_mangled_label_file_gives_no_traceback(tmp_path_factory, name, edits):
    root = tmp_path_factory.getbasetemp() / "mangled"

    def mangled(text):
        for share, dropped, junk in edits:
            text = text[: round(share * len(text))] + junk + text[round(share * len(text)) + dropped :]
        return text

    try:
        assert read(root, name, mangled) is not None
    except ShotlabError as error:
        assert edits
        assert str(root) in str(error)
