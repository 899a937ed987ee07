"""Mixes of real speech and real music, of which the parts are known."""

from itertools import permutations, product

import av
import numpy as np

from references.plain_writer import encode
from shotlab.features.affinity import as_vectors
from shotlab.features.weights import BackboneSpec
from shotlab.scenes.extractor import ShotExtractor
from shotlab.video.source import Video

RATE, SECONDS, MUSIC_FROM_S, LOUDNESS = 16_000, 9, 20, 0.05
MUSIC_DB = -6


def excerpt(path, start_s=0):
    with av.open(path) as container:
        resampler = av.AudioResampler("fltp", "mono", RATE)
        pieces = [piece for frame in container.decode(audio=0) for piece in resampler.resample(frame)]
    samples = np.concatenate([piece.to_ndarray()[0] for piece in pieces])[start_s * RATE :][: SECONDS * RATE]
    return LOUDNESS * samples / samples.std()


def shares_following_speech(data, folder):
    """For each modality, how often a mix is nearer to one with its speech than to one with its music."""
    speech_files = [data / f"clips/{number}.mp4" for number in (105, 140, 155, 175, 190)]
    music_files = [data / f"edited/{name}.mp4" for name in ("action_montage", "concert", "surf")]
    music_files += [data / "films/big_buck_bunny_trailer.mp4", data / "films/tears_of_steel_battle.webm"]
    voices = [excerpt(path) for path in speech_files]
    tunes = [excerpt(path, MUSIC_FROM_S) * 10 ** (MUSIC_DB / 20) for path in music_files]
    extractor = ShotExtractor(BackboneSpec.named(None), ("audio", "speech", "background"))
    pictures, mixes = np.zeros((2 * SECONDS, 32, 32, 3), np.uint8), {}
    for (voice, speech), (tune, music) in product(enumerate(voices), enumerate(tunes)):
        path = encode(folder / f"{voice}-{tune}.mp4", pictures, rate=2, sound=speech + music)
        mixes[voice, tune] = extractor.of_video(Video.at(path))

    def follows_speech(modality, voices, tunes):
        pairs = (voices[0], tunes[0]), (voices[0], tunes[1]), (voices[1], tunes[0])
        own, same_speech, same_music = (as_vectors(mixes[pair][modality]) for pair in pairs)
        return np.linalg.norm(own - same_speech) < np.linalg.norm(own - same_music)

    trials = list(product(permutations(range(len(voices)), 2), permutations(range(len(tunes)), 2)))
    return {name: np.mean([follows_speech(name, *each) for each in trials]) for name in extractor.modalities}
