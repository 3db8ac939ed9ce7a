import subprocess
import sys

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from tests.helpers import DATA, KINDS, RATE, noise, read
from tools import systems
from tools.scoring import Scene, score_scene, si_sdr_db


def test_si_sdr_ignores_scale():
    truth, error = noise(RATE), noise(RATE, seed=1)
    assert si_sdr_db(0.01 * (truth + 0.1 * error), truth) == pytest.approx(20, abs=0.1)


def test_pairing_finds_the_best_stream_for_each_part():
    a, b = noise(RATE), noise(RATE, seed=1)
    streams = {"x": b + 0.1 * a, "y": a + b, "z": a + 0.01 * b}
    scores = score_scene(Scene("pair", a + b, {"a": a, "b": b}), streams, RATE)
    assert scores["paired"] == pytest.approx(30, abs=0.2)


@pytest.mark.parametrize("make_system", [systems.rnnoise, systems.deepfilternet3])
def test_peers_are_aligned_before_they_are_scored(make_system):
    speech = read(DATA / "voice.flac")[: 3 * RATE]
    voice = make_system().separate(speech)["voice"]
    assert np.argmax(correlate(voice, speech)) == len(speech) - 1


@pytest.mark.parametrize(
    ("tool", "expected"),
    [("evaluate", ["four (1 scenes)", "PESQ", "STOI"]), ("benchmark", ["| RNNoise | 30.0 ms"])],
)
def test_the_tools_score_a_folder_of_scenes(tmp_path, tool, expected):
    (tmp_path / "four-0").mkdir()
    parts = {kind: read(DATA / f"{kind}.flac") for kind in KINDS}
    for name, audio in {"mix": sum(parts.values()), **parts}.items():
        soundfile.write(tmp_path / f"four-0/{name}.wav", audio, RATE, "FLOAT")
    printed = subprocess.check_output([sys.executable, "-m", f"tools.{tool}", tmp_path], text=True)
    assert all(text in printed for text in expected)
