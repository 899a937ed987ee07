"""The manual's links lead somewhere, and its Python examples print what it shows."""

import re
from pathlib import Path

import pytest
import torch

from shotlab.core.imports import import_named

REPOSITORY = Path(__file__).parents[1]
PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_file_and_its_heading():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


@pytest.mark.parametrize("name", ["contracts.md", "metrics.md"])
def test_an_opening_example_prints_what_the_page_shows(name, capsys):
    page = (REPOSITORY / "docs" / name).read_text()
    code, shown = re.search(r"```python\n(.*?)```\n\n```\n(.*?)```", page, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out == shown


def test_the_contracts_figures_are_the_codes():
    from shotlab.formats.films import UNLABELLED
    from shotlab.formats.rank_labels import RANKS
    from shotlab.nets.transition_net import TransitionNet
    from shotlab.scenes.cues import BOUNDARY_CUE_WIDTH

    page = (REPOSITORY / "docs/contracts.md").read_text()
    cuts = TransitionNet({"cues": [3]})(torch.ones(1, 60, 3))
    stated = {
        r'"cues": \(batch, boundaries, (\d+)\)': BOUNDARY_CUE_WIDTH,
        r"where (-\d) is ignored": UNLABELLED,
        r"frames \+ (\d+), width": 60 - cuts.shape[1],
        r"logits \(keyframes, (\d+)\)": RANKS,
        r"\(batch, frames, (\d+)\)": cuts.shape[2],
    }
    for pattern, value in stated.items():
        assert set(re.findall(pattern, page)) == {str(value)}, pattern
    for tasks, module in re.findall(r"^(`\w+Task`.*?), in `([\w.]+)`", page, re.MULTILINE):
        assert all(import_named(f"{module}.{name}") for name in re.findall(r"`(\w+)`", tasks))
    assert all(map(import_named, re.findall(r"`(shotlab\.[\w.]+)`", page)))
