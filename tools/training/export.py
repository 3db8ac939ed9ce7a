"""Install a checkpoint as the shipped detector, and check the engine against the training code."""

import argparse
from pathlib import Path

import numpy as np
import soundfile
import torch

import stream_asa
from stream_asa.demo import DEMO_RECORDING
from stream_asa.dsp.arrays import Floats
from stream_asa.plugins.detector import network as runtime
from tools.training.front_end import HOP, FrontEnd
from tools.training.graphs import write_graphs
from tools.training.network import Network

SHIPPED_WEIGHTS = Path(__file__).parent / "shipped_weights.pt"
MAX_MISMATCH_DB = -40.0  # not lower, because only the engine removes DC


def load_network(checkpoint: Path) -> Network:
    network = Network()
    network.load_state_dict(torch.load(checkpoint, "cpu")["network"])
    return network.eval()


@torch.no_grad()
def separate_whole(network: Network, audio: Floats) -> Floats:
    """All streams but the last, as training computes them. Takes an even number of hops."""
    front_end = FrontEnd(len(audio) // HOP)
    spectrum = front_end.analyse(torch.from_numpy(audio)[None])
    features, gammatones, _ = front_end.features(spectrum, front_end.blank_sums(1))
    masks = network(features, gammatones, network.blank_states(1))[1]
    return front_end.synthesise(spectrum, masks[:, :, :-1])[0].numpy()


def engine_mismatch_db(network: Network) -> float:
    """How far the installed engine's streams are from `network`'s, on the demo recording."""
    audio = soundfile.read(DEMO_RECORDING, frames=1000 * HOP, dtype="float32")[0]
    audio = np.pad(audio, (2 * HOP, 0))
    separator = stream_asa.Separator("stems")
    streamed = np.stack(list(separator.process(audio).values()))[:-1, separator.latency_samples :]
    error = streamed - separate_whole(network, audio)[:, : streamed.shape[1]]
    return float(20 * np.log10(np.linalg.norm(error) / np.linalg.norm(audio)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    network = load_network(parser.parse_args().checkpoint)
    write_graphs(network, runtime.MODEL_FOLDER)
    torch.save({"network": network.state_dict()}, SHIPPED_WEIGHTS)
    mismatch_db = engine_mismatch_db(network)
    print(f"The engine differs from the training code by {mismatch_db:.0f} dB.")
    if not mismatch_db <= MAX_MISMATCH_DB:
        raise SystemExit("That is too much: features.py and front_end.py have drifted apart.")


if __name__ == "__main__":
    main()
