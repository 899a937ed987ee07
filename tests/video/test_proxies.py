import json

import av
import numpy as np

from shotlab.video.proxies import proxy_of, read_proxy
from shotlab.video.source import Video


def test_decord_equals_pyav_on_the_proxy_of_every_format(data):
    for name, expected in json.loads((data / "formats/expected.json").read_text()).items():
        if expected:
            proxy = proxy_of(Video.at(data / "formats" / name))
            with av.open(proxy) as container:
                frames = list(container.decode(video=0))
            chosen = np.random.default_rng(0).integers(len(frames), size=30)
            exact = np.stack([frames[index].to_ndarray(format="rgb24") for index in chosen])
            np.testing.assert_array_equal(read_proxy(proxy, chosen), exact, name)
