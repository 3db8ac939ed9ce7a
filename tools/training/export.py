"""Install a checkpoint as the shipped model, and check the engine against the training code."""

import argparse
import shutil
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import soundfile
import torch
from torch import Tensor

from stream_asa.demo import DEMO_RECORDING
from stream_asa.dsp.arrays import Floats
from stream_asa.engine.frame import Frame
from stream_asa.plugins.detector import network as runtime
from stream_asa.plugins.detector import slot_cutter
from stream_asa.plugins.detector.layout import MOST_LOG_ODDS
from stream_asa.plugins.slots import Slots
from tools.slot_watcher import watched_detector
from tools.training.front_end import FRAMING, HOP, FrontEnd
from tools.training.graphs import quantise, write_graphs
from tools.training.identity_loss import frame_means
from tools.training.network import (
    SHIPPED_WEIGHTS,
    Network,
    slot_masks,
    talker_cues,
    with_whole_voice,
)
from tools.training.order import chances_in_order, log_odds

MAX_ROUNDED_MISMATCH_DB = -30.0  # once the large matrices are stored in 8 bits
_HOPS = 600
_QUANTISED = ("context", "slot_context", "talker_context", "identity", "late_head")


def load_network(*checkpoints: Path, averaged: bool = False) -> Network:
    """The shipped weights, with the parts that each checkpoint trained."""
    network = Network()
    for path in (SHIPPED_WEIGHTS, *checkpoints):
        saved = torch.load(path, "cpu")
        network.take(
            saved["averaged" if averaged and "averaged" in saved else "network"], saved["parts"]
        )
    return network.eval()


def _streamed(audio: Floats, **settings: Any) -> tuple[Floats, Tensor, list[Slots]]:
    """The engine's streams but the last, and for each hop its spectrum and its slots."""
    spectra, slots = [], []

    def keep(frame: Frame) -> None:
        spectra.append(frame.spectrum.copy())
        slots.append(deepcopy(frame.published["slots"]))

    splitter = watched_detector(FRAMING.rate_hz, keep, **settings)
    with patch.object(slot_cutter, "has_sound_to_cut", return_value=True):  # training never rests
        streams = splitter.process(audio)[:-1, splitter.latency_samples :]
    return streams, torch.from_numpy(np.stack(spectra))[:, None], slots


def _in_order(network: Network, masks: tuple[Tensor, Tensor], cues: Tensor) -> list[Tensor]:
    views = network.describer(cues)
    odds = log_odds(views, chances_in_order(views))[-1].clamp(-MOST_LOG_ODDS, MOST_LOG_ODDS)
    return [torch.lerp(x.flip(2), x, odds.sigmoid()[..., None, None]) for x in masks]


@torch.no_grad()
def engine_mismatches_db(network: Network) -> dict[str, float]:
    """How far each output of the installed engine is from that of the training code."""
    audio = soundfile.read(DEMO_RECORDING, _HOPS * HOP, FRAMING.rate_hz, dtype="float32")[0]
    stems, spectrum, slots = _streamed(audio)  # only the engine removes DC, so both start from this
    front_end = FrontEnd(_HOPS)
    heard = front_end.hear(spectrum, front_end.blank_sums(1))[0]
    mix_power, states = heard.relative_power[:, :, None], network.blank_states(1, 1)
    outputs, of_talkers = (network(*heard[:2], states, 1, each)[0] for each in (False, True))
    assert outputs.splits
    assert outputs.late_stems
    assert of_talkers.splits

    def mismatch_db(streams: Floats, real: Tensor, imag: Tensor) -> float:
        whole = front_end.synthesise(torch.view_as_real(spectrum), real, imag)[0].numpy()
        error = streams - whole[: len(streams), : streams.shape[1]]
        return float(20 * np.log10(np.linalg.norm(error) / np.linalg.norm(audio)))

    real, imag = slot_masks(outputs.stems, outputs.splits)
    own, whole = (frame_means(x) for x in ((real * real + imag * imag) * mix_power, mix_power))
    embeddings, weights, *_ = network.identity(own, whole, network.identity.blank_states(1, 4))
    given = np.array([each.embeddings * each.weights[:, None] for each in slots if each.is_fresh])
    error = given - (embeddings * weights[..., None])[:, 0].numpy()
    cues = talker_cues(of_talkers, heard.relative_power)
    talkers = _in_order(network, slot_masks(outputs.stems, of_talkers.splits), cues)
    return {
        "stems": mismatch_db(stems, *map(with_whole_voice, outputs.stems[1:])),
        "dereverb": mismatch_db(_streamed(audio, dereverb=1)[0], *outputs.stems[1:]),
        "lookahead": mismatch_db(
            _streamed(audio, lookahead=True)[0], *map(with_whole_voice, outputs.late_stems[1:])
        ),
        "talkers": mismatch_db(_streamed(audio, model="talkers")[0], *talkers),
        # Of the slots of `sources`, and against the length of unit vectors.
        "embeddings": float(10 * np.log10(np.square(error).sum(-1).mean())),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", type=Path, nargs="+", help="each gives the parts it trained")
    parser.add_argument("--averaged", action="store_true", help="take the averaged weights")
    args = parser.parse_args()
    network = load_network(*args.checkpoints, averaged=args.averaged)
    weights = {name: tensor.half() for name, tensor in network.state_dict().items()}
    network.load_state_dict(weights)
    installed = runtime.MODEL_FOLDER
    with TemporaryDirectory() as scratch:  # nothing is installed until it has passed
        runtime.MODEL_FOLDER = trial = shutil.copytree(installed, Path(scratch) / "model")
        write_graphs(network, trial)
        for name in _QUANTISED:
            quantise(trial / f"{name}.onnx")
        mismatches_db = engine_mismatches_db(network)
        runtime.MODEL_FOLDER = installed
        for name, mismatch_db in mismatches_db.items():
            print(f"{name}: the engine differs from the training code by {mismatch_db:.0f} dB.")
        if not all(each <= MAX_ROUNDED_MISMATCH_DB for each in mismatches_db.values()):
            raise SystemExit("That is too much: features.py and front_end.py have drifted apart.")
        shutil.copytree(trial, installed, dirs_exist_ok=True)
    parts = [name for name, _ in network.named_children()]
    torch.save({"parts": parts, "network": weights}, SHIPPED_WEIGHTS)
    print("If the identity network has changed, fit the tracker again: see docs/tracker.md.")


if __name__ == "__main__":
    main()
