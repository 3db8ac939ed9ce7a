"""Install a checkpoint as the shipped detector, and check the engine against the training code."""

import argparse
from pathlib import Path

import numpy as np
import soundfile
import torch

from stream_asa.demo import DEMO_RECORDING
from stream_asa.engine.splitter import Splitter
from stream_asa.plugins.detector import graphs as runtime
from stream_asa.plugins.detector.plugin import SETTLE_HOPS
from stream_asa.presets.loading import load
from tools.training.front_end import FRAMING, HOP, FrontEnd
from tools.training.graphs import write_graphs
from tools.training.network import Network

SHIPPED_WEIGHTS = Path(__file__).parent / "shipped_weights.pt"
MAX_MISMATCH_DB = -70.0


def load_network(checkpoint: Path) -> Network:
    network = Network()
    network.load_state_dict(torch.load(checkpoint, "cpu")["network"])
    return network.eval()


@torch.no_grad()
def engine_mismatch_db(network: Network) -> float:
    """How far the installed engine's streams are from those of the training code."""
    audio = soundfile.read(DEMO_RECORDING, 1000 * HOP, FRAMING.rate_hz, dtype="float32")[0]
    splitter = Splitter(load("stems").plugins(), FRAMING.rate_hz, seed=0)
    # Only the engine removes DC, so both start from its spectra.
    spectra = [np.zeros(FRAMING.bins, np.complex64)] * SETTLE_HOPS
    splitter.watch(lambda frame: spectra.append(frame.spectrum.copy()))
    streamed = splitter.process(audio)[:-1, splitter.latency_samples :]

    front_end, spectrum = FrontEnd(len(spectra)), torch.from_numpy(np.stack(spectra))[:, None]
    features, gammatones, _ = front_end.features(spectrum, front_end.blank_sums(1))
    (_, real, imag), _ = network(features, gammatones, network.blank_states(1))
    whole = front_end.synthesise(spectrum, real, imag)[0, :-1, SETTLE_HOPS * HOP : -HOP].numpy()
    return float(20 * np.log10(np.linalg.norm(streamed - whole) / np.linalg.norm(audio)))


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
