"""Reads the train split of a corpus: a folder of recordings with a manifest.csv."""

import csv
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

from stream_asa.dsp.arrays import Floats
from tools.training.front_end import FRAMING

Row = dict[str, str]


def train_rows(corpus: Path) -> list[Row]:
    with open(corpus / "manifest.csv", encoding="utf-8-sig") as file:
        return [row for row in csv.DictReader(file) if row["split"] == "train"]


def by_class(rows: list[Row]) -> dict[tuple[str, str], list[Row]]:
    """Rows by kind and speaker or class."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["kind"], row["speaker_or_class"]].append(row)
    return groups


def _read(row: Row) -> Floats:
    audio, rate_hz = soundfile.read(row["path"], dtype="float32")
    if rate_hz != FRAMING.rate_hz or audio.ndim != 1:
        raise SystemExit(f"{row['path']}: training needs mono audio at {FRAMING.rate_hz} Hz.")
    return np.asarray(audio / (audio.std() + 1e-9))


def load(corpora: list[Path]) -> dict[str, list[Floats]]:
    """Per kind, one unit-RMS recording for each speaker or class, or for each room response."""
    rows = [row | {"path": str(c / row["path"])} for c in corpora for row in train_rows(c)]
    with ThreadPoolExecutor() as pool:
        audio = dict(zip((row["path"] for row in rows), pool.map(_read, rows), strict=True))
    recordings: dict[str, list[Floats]] = defaultdict(list)
    for (kind, _), group in by_class(rows).items():
        clips = [audio.pop(row["path"]) for row in group]
        recordings[kind] += clips if kind == "rooms" else [np.concatenate(clips)]
    return recordings
