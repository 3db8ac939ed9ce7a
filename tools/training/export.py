"""Install a checkpoint as a shipped model, and check the engine against the training code."""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import torch

from stream_asa.demo import DEMO_RECORDING
from stream_asa.engine.splitter import Splitter
from stream_asa.plugins.detector import network as runtime
from stream_asa.plugins.detector.plugin import SETTLE_HOPS
from stream_asa.presets.loading import load
from tools.training.front_end import FRAMING, HOP, FrontEnd
from tools.training.graphs import quantise, write_graphs
from tools.training.models import MODELS
from tools.training.network import WEIGHTS_FOLDER, Network

MAX_MISMATCH_DB = -70.0
MAX_ROUNDED_MISMATCH_DB = -35.0  # once the context is stored in 8 bits


def load_network(model: str, checkpoint: Path) -> Network:
    network = MODELS[model].network()
    network.start_from(torch.load(checkpoint, "cpu")["network"])
    return network.eval()


@torch.no_grad()
def engine_mismatch_db(model: str, network: Network) -> float:
    """How far the installed engine's streams are from those of the training code."""
    audio = soundfile.read(DEMO_RECORDING, 1000 * HOP, FRAMING.rate_hz, dtype="float32")[0]
    splitter = Splitter(load("stems", MODELS[model].settings).plugins(), FRAMING.rate_hz, seed=0)
    # Only the engine removes DC, so both start from its spectra.
    spectra = [np.zeros(FRAMING.bins, np.complex64)] * SETTLE_HOPS
    splitter.watch(lambda frame: spectra.append(frame.spectrum.copy()))
    streamed = splitter.process(audio)[:-1, splitter.latency_samples :]

    front_end, spectrum = FrontEnd(len(spectra)), torch.from_numpy(np.stack(spectra))[:, None]
    features, gammatones, _ = front_end.features(spectrum, front_end.blank_sums(1))
    (_, real, imag, *_), _ = network(features, gammatones, network.blank_states(1))
    whole = front_end.synthesise(spectrum, real, imag)[0, :-1, SETTLE_HOPS * HOP :].numpy()
    error = streamed - whole[:, : streamed.shape[1]]
    return float(20 * np.log10(np.linalg.norm(error) / np.linalg.norm(audio)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--model", choices=MODELS, default="stems")
    args = parser.parse_args()
    network = load_network(args.model, args.checkpoint)
    installed = runtime.MODEL_FOLDER
    with TemporaryDirectory() as scratch:  # nothing is installed until it has passed
        runtime.MODEL_FOLDER = trial = shutil.copytree(installed, Path(scratch) / "model")
        write_graphs(network, trial)
        if args.model != "lookahead":
            quantise(trial / args.model / "context.onnx")
        mismatch_db = engine_mismatch_db(args.model, network)
        print(f"The engine differs from the training code by {mismatch_db:.0f} dB.")
        if not mismatch_db <= MAX_ROUNDED_MISMATCH_DB:
            raise SystemExit("That is too much: features.py and front_end.py have drifted apart.")
        shutil.copytree(trial, installed, dirs_exist_ok=True)
    own = {name: p.detach() for name, p in network.named_parameters() if p.requires_grad}
    torch.save({"network": own}, WEIGHTS_FOLDER / f"{args.model}.pt")
    if args.model == "stems":
        print("The lookahead head shares this context: train and export it again.")


if __name__ == "__main__":
    main()
