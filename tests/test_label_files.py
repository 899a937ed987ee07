"""Label files as people save them, and as nobody should."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotlab import ShotlabError
from shotlab.datamodules.concept_files import read_concept_labels, read_names
from shotlab.datamodules.copy_labels import read_reviews, read_vcdb
from shotlab.datamodules.rank_labels import read_rank_labels
from shotlab.labels import read_table, read_vectors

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
    return read_concept_labels(root / "ranges", root / "keyframes", root / "videos", 2)


READERS = {  # a file, its clean content, and what reads it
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
    for file, (text, _) in (READERS | {"core_dataset/t/a.mp4": ("", None)}).items():
        for share, dropped, junk in edits if file == name else []:
            text = text[: round(share * len(text))] + junk + text[round(share * len(text)) + dropped :]
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(text)
    try:
        assert READERS[name][1](root) is not None
    except ShotlabError as error:
        assert edits
        assert str(root) in str(error)
