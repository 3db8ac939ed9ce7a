import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch

from stream_asa.plugins.detector import network as runtime
from tests.helpers import DATA, KINDS, RATE, noise, read
from tools.training import corpus, export, graphs, pack
from tools.training.front_end import FrontEnd
from tools.training.models import MODELS
from tools.training.network import Network
from tools.training.scenes import CORPUS_KINDS
from tools.training.step import GradientStep


@pytest.fixture(scope="module")
def tiny_corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    rows = ["path,split,kind,speaker_or_class,seconds", "absent.flac,dev,speech,held_out,8"]
    for stream, kind in zip(KINDS, CORPUS_KINDS, strict=True):
        soundfile.write(folder / f"{kind}.flac", read(DATA / f"{stream}.flac"), RATE)
        rows.append(f"{kind}.flac,train,{kind},{stream},8")
    soundfile.write(folder / "room.flac", noise(4_000) * np.geomspace(1, 0.01, 4_000), RATE)
    (folder / "manifest.csv").write_text("\n".join([*rows, "room.flac,train,rooms,hall,0.1"]))
    return folder


def test_training_pauses_and_resumes_from_its_checkpoint(tiny_corpus, tmp_path):
    path, saved = tmp_path / "run.pt", []
    options = ["--minutes=60", "--stop-after-minutes=0", "--batch=1", "--synthetic-clips=1"]
    for _ in range(2):
        command = [sys.executable, "-m", "tools.training.train", tiny_corpus, "--checkpoint", path]
        subprocess.run([*command, *options], check=True)
        saved.append(torch.load(path))
    assert [each["progress"]["steps"] for each in saved] == [1, 2]
    first, second = (each["network"]["head.out.weight"] for each in saved)
    assert 0 < (second - first).norm() < 0.05 * first.norm()


def test_only_the_train_split_is_read_or_packed(tiny_corpus):
    assert {
        kind: len(clips) for kind, clips in corpus.load([tiny_corpus]).items()
    } == dict.fromkeys([*CORPUS_KINDS, "rooms"], 1)
    packs = pack.deal(tiny_corpus, 2, 10**7)
    assert sorted(row["kind"] for rows in packs for row in rows) == sorted([*CORPUS_KINDS, "rooms"])


@pytest.mark.parametrize("model", MODELS)
def test_the_shipped_model_is_the_shipped_weights(model):
    shipped = export.load_network(model, export.WEIGHTS_FOLDER / f"{model}.pt")
    assert export.engine_mismatch_db(model, shipped) < export.MAX_ROUNDED_MISMATCH_DB
    assert export.engine_mismatch_db(model, MODELS[model].network()) > -20


@pytest.mark.parametrize("model", MODELS)
def test_exported_graphs_compute_what_training_does(tmp_path, monkeypatch, model):
    torch.manual_seed(0)
    network, stems = MODELS[model].network(), Network()
    stems.context = network.context
    for each in (stems, network):
        graphs.write_graphs(each, tmp_path)
    monkeypatch.setattr(runtime, "MODEL_FOLDER", tmp_path)
    assert export.engine_mismatch_db(model, network) < export.MAX_MISMATCH_DB


@pytest.mark.parametrize("model", ["talkers", "lookahead"])
def test_the_other_models_start_from_the_stems_and_learn(tiny_corpus, model):
    torch.manual_seed(0)
    kind, front_end = MODELS[model], FrontEnd(256)
    network = kind.network()
    network.start_from(torch.load(export.WEIGHTS_FOLDER / "stems.pt")["network"])
    parts = kind.mixer(corpus.load([tiny_corpus]), {}, 256, torch.device("cpu"), 0).mix(2)
    step = GradientStep(network, front_end, kind.loss(network, front_end), parts)
    optimiser, losses = torch.optim.Adam(network.parameters(), 3e-4), []
    for _ in range(6):
        losses.append(float(step(parts).sum()))
        optimiser.step()
    assert losses[-1] < losses[0]
