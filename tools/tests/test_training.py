import csv
import re
from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest
import soundfile
import torch

from stream_asa.plugins.detector import network as runtime
from tests.helpers import DATA, RATE, level_db, noise, read
from tools.training import bank, cleaning, export, graphs, pack, train
from tools.training.front_end import HOP
from tools.training.network import SHIPPED_WEIGHTS, Network
from tools.training.perception import Perception
from tools.training.recipe import SHIPPED_RECIPE, BatchShape, Recipe
from tools.training.scenes import SceneMixer
from tools.training.step import GradientSteps, Objective, batches

CPU = torch.device("cpu")
KINDS = {
    "voice": ("speech", "singing", "vocal"),
    "tonal": ("tonal", "music"),
    "transient": ("events",),
    "ambience": ("noise", "chatter"),
}


@pytest.fixture(scope="module")
def recipe():
    shipped = Recipe.read()
    few = dict.fromkeys(shipped.synthetic_clips, 1)
    return replace(shipped, synthetic_clips=few)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    rows = [
        ["path", "split", "kind", "speaker_or_class", "seconds", "native_bandwidth_hz", "source"]
    ]
    rows.append(["absent.flac", "dev", "speech", "held_out", 8, "", "test"])
    for stream, kinds in KINDS.items():
        soundfile.write(folder / f"{stream}.flac", read(DATA / f"{stream}.flac"), RATE)
        rows += [[f"{stream}.flac", "train", kind, stream, 8, "", "test"] for kind in kinds]
    soundfile.write(folder / "room.flac", noise(4_000) * np.geomspace(1, 0.01, 4_000), RATE)
    rows.append(["room.flac", "train", "rooms", "hall", 0.1, "", "test"])
    with open(folder / "manifest.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder


@pytest.fixture(scope="module")
def bank_folder(corpus, recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    bank.build([corpus], folder, recipe, workers=1)
    return folder


@pytest.mark.parametrize("stage", ["stems", "identity", "talkers", "order"])
def test_a_stage_trains_only_its_parts_and_resumes(bank_folder, recipe, tmp_path, stage):
    small = tmp_path / "recipe.toml"
    few = re.sub(r"(?<!lookahead_)scenes = \d+", "scenes = 3", SHIPPED_RECIPE.read_text())
    small.write_text(re.sub(r" pairs = \d+", " pairs = 2", few))
    options = [
        f"--recipe={small}",
        "--stop-after-minutes=0",
        f"--start-from={SHIPPED_WEIGHTS}",
        f"--runs={tmp_path}",
    ]
    for steps in (1, 2):
        train.main([str(bank_folder), stage, *options])
        saved = torch.load(tmp_path / f"{stage}.pt")
        assert saved["progress"]["steps"] == steps
    before = export.load_network().state_dict()
    moved = {n.split(".")[0] for n, w in saved["network"].items() if not w.equal(before[n])}
    assert moved == set(recipe.stages[stage].parts)


def test_only_the_train_split_is_banked_or_packed(corpus, bank_folder):
    assert "held_out" not in {each.name for each in bank.Bank(bank_folder).recordings}
    packs = pack.deal(corpus, 10**6)
    assert len(packs) > 1
    assert [row for rows in packs for row in rows] == bank.manifest_rows(corpus)


def test_cleaning_takes_the_room_tone_and_leaves_the_speech():
    speech = np.pad(read(DATA / "voice.flac"), (RATE, 0))
    noisy = speech + noise(len(speech)) * 0.02 * speech.std() / noise(len(speech)).std()
    cleaned = cleaning.without_room_tone(noisy.astype(np.float32), RATE)
    assert level_db(cleaned[: RATE // 2]) < level_db(noisy[: RATE // 2]) - 15
    assert level_db(cleaned - speech) < level_db(speech) - 25


def test_the_dry_voice_lacks_only_what_a_room_adds(bank_folder, recipe):
    torch.manual_seed(0)
    scenes = SceneMixer(bank.Bank(bank_folder), recipe, BatchShape(24, 192, pairs=8), CPU, 0).mix()
    voice = scenes.parts[:, :2].sum(1)
    late = (voice - scenes.dry_voice)[voice.std(1) > 0] / voice.std(1, keepdim=True)[
        voice.std(1) > 0
    ]
    assert late[:, : 8 * HOP].abs().max() < 0.01
    assert 2 <= (late.std(1) > 0.01).sum() <= len(late) - 2


def test_added_noise_disturbs_more_than_the_same_amount_lost():
    perception, voice = Perception(), torch.from_numpy(read(DATA / "voice.flac"))[None]
    hiss = torch.from_numpy(noise(voice.shape[1])).float()[None]
    hiss *= 0.1 * voice.std() / hiss.std()
    same, quieter, noisy = (
        perception.disturbance(*map(perception.spectra, (heard, voice, voice)))
        for heard in (voice, 0.9 * voice, voice + hiss)
    )
    assert same < 0.05
    assert noisy > quieter + 1


def test_the_losses_of_all_parts_fall_on_one_batch(bank_folder, recipe):
    torch.manual_seed(1)
    stage = replace(recipe.stages["together"], batch=BatchShape(2, 192, 1, 1, 1))
    objective = Objective(recipe.loss, stage)
    mixer = SceneMixer(bank.Bank(bank_folder), recipe, stage.batch, CPU, 0)
    batch = next(batches(mixer, stage.batch, CPU))._replace(carries=torch.zeros(2))
    steps = iter(GradientSteps(objective, repeat(batch)))
    optimiser, terms = torch.optim.Adam(objective.parameters(), 1e-3), []
    for _ in range(14):
        terms.append(next(steps))
        optimiser.step()
    assert len(terms[0]) == 9
    for name in ("waveform", "dry", "lookahead", "slots", "identity"):
        assert terms[-1][name] < terms[0][name], name


def test_the_shipped_model_is_the_shipped_weights():
    shipped = export.engine_mismatches_db(export.load_network())
    assert max(shipped.values()) < export.MAX_ROUNDED_MISMATCH_DB
    assert min(export.engine_mismatches_db(Network().eval()).values()) > -25


def test_exported_graphs_compute_what_training_does(tmp_path, monkeypatch):
    torch.manual_seed(0)
    network = Network().eval()
    graphs.write_graphs(network, tmp_path)
    monkeypatch.setattr(runtime, "MODEL_FOLDER", tmp_path)
    assert max(export.engine_mismatches_db(network).values()) < -70
