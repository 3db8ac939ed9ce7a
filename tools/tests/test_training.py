import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch

from stream_asa.plugins.detector import graphs as runtime
from tests.helpers import DATA, KINDS, RATE, noise, read
from tools.training import corpus, export, graphs, pack
from tools.training.network import Network
from tools.training.scenes import CORPUS_KINDS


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


def test_the_shipped_model_is_the_shipped_weights():
    shipped = export.load_network(export.SHIPPED_WEIGHTS)
    assert export.engine_mismatch_db(shipped) < export.MAX_MISMATCH_DB
    assert export.engine_mismatch_db(Network()) > -40


def test_exported_graphs_compute_what_training_does(tmp_path, monkeypatch):
    torch.manual_seed(0)
    network = Network()
    graphs.write_graphs(network, tmp_path)
    monkeypatch.setattr(runtime, "MODEL_FOLDER", tmp_path)
    assert export.engine_mismatch_db(network) < export.MAX_MISMATCH_DB
