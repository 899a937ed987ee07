import numpy as np

from references.plain_writer import encode
from references.speech_mixes import shares_following_speech
from shotlab.features.speech import separate
from shotlab.features.weights import BackboneSpec
from shotlab.scenes.extractor import ShotExtractor
from shotlab.video.audio import SILENCE_DB
from shotlab.video.source import Video
from tests.support.videos import tone


def test_speech_follows_the_speech_and_background_the_music(data, tmp_path):
    shares = shares_following_speech(data, tmp_path)
    assert shares["speech"] >= 0.85, shares
    assert shares["background"] <= 0.22, shares


def test_the_two_add_up_to_the_whole_and_a_pause_is_all_background():
    random = np.random.default_rng(0)
    spectrum = random.uniform(-30, -10, (700, 257)).astype(np.float16)
    speaking = (np.arange(700) >= 300).astype(np.float16)
    speech, background = (10 ** (part.astype(float) / 20) for part in separate(spectrum, speaking))
    assert np.allclose(speech + background, 10 ** (spectrum.astype(float) / 20), rtol=0.02)
    assert np.allclose(speech[:290], 10 ** (SILENCE_DB / 20))


def test_a_tone_is_background_and_a_silent_video_has_neither(tmp_path):
    extractor = ShotExtractor(BackboneSpec.named(None), ("audio", "speech", "background"))
    pictures = np.zeros((48, 32, 32, 3), np.uint8)
    toned = extractor.of_video(Video.at(encode(tmp_path / "tone.mp4", pictures, sound=tone(440, 2))))
    assert np.array_equal(toned["background"], toned["audio"])
    assert (toned["speech"] == SILENCE_DB).all()
    silent = extractor.of_video(Video.at(encode(tmp_path / "silent.mp4", pictures)))
    assert all((values == SILENCE_DB).all() for values in silent.values())
