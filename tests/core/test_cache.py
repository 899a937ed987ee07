import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotlab.core.cache import has_entry, new_entry
from shotlab.core.files import file_digest
from shotlab.video.proxies import proxy_of, read_proxy
from tests.support.damage import spoil
from tests.support.libraries import clip, save


@given(place=st.floats(0, 1), cut=st.booleans())
def test_any_damage_to_a_cache_entry_is_seen(tmp_path_factory, place, cut):
    path = tmp_path_factory.mktemp("entry") / "entry.npy"
    with new_entry(path) as scratch:
        np.save(scratch, np.arange(9))
    content = bytearray(path.read_bytes())
    position = round(place * (len(content) - 1))
    content[position] ^= 1
    path.with_name("damaged").write_bytes(content[:position] if cut else content)
    assert has_entry(path)
    assert not has_entry(path.with_name("damaged"))
    assert np.load(path).tolist() == list(range(9))


@pytest.mark.parametrize("damage", [spoil, lambda path: os.truncate(path, 999)])
def test_a_damaged_proxy_is_made_again(tmp_path, capsys, damage):
    (video,) = save(tmp_path, a=clip(31, 2))
    frames = read_proxy(proxy := proxy_of(video, file_digest(video)), np.arange(20))
    damage(proxy)
    np.testing.assert_array_equal(read_proxy(proxy_of(video, file_digest(video)), np.arange(20)), frames)
    assert "is damaged" in capsys.readouterr().err
