"""What the detector makes of a scene, kept on disk so that a fit need run only the sampler."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from stream_asa.dsp.arrays import Complexes, Doubles, Floats
from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from tools.slot_watcher import watched_detector
from tools.tracker.scenes import Products, Scene, read_scenes

_BINS = 256  # up to 8 kHz


@dataclass
class Heard:
    """One pair of slots. Products are of spectra, which is close enough for a fit."""

    name: str
    embeddings: Floats
    """(steps, 2, dimensions)."""
    weights: Floats
    band_power: Floats
    with_parts: Floats
    """(steps, 2, parts), over the hops from one step to the next."""
    with_slots: Floats
    totals: Products
    enrolment: "Heard | None" = None

    @property
    def set_name(self) -> str:
        return self.name.partition("-")[0]

    def products(self, shares: Doubles) -> Products:
        """shares: (steps, 2, seats)."""
        return Products(
            np.einsum("tsk,tsp->kp", shares, self.with_parts),
            np.einsum("tsk,tsu,tuk->k", shares, self.with_slots, shares),
            self.totals.parts,
            self.totals.mix_parts,
            self.totals.mix,
        )


def _spectra(audio: Floats, framing: Framing) -> Complexes:
    padded = np.pad(audio, (framing.window_samples - framing.hop_samples, 0))
    frames = sliding_window_view(padded, framing.window_samples)[:: framing.hop_samples]
    return np.asarray(fft.rfft(frames * framing.analysis_window().astype("f4"))[:, :_BINS])


def hear(scene: Scene, names: list[str], first_slot: int, model: str) -> Heard:
    rows = slice(first_slot, first_slot + 2)
    masked: list[Complexes] = []
    fresh_hops: list[int] = []
    steps: list[tuple[Floats, ...]] = []

    def watch(frame: Frame) -> None:
        slots = frame.published["slots"]
        if slots.is_fresh:
            fresh_hops.append(len(masked))
            steps.append(
                tuple(a[rows].copy() for a in (slots.embeddings, slots.weights, slots.band_power))
            )
        masked.append(slots.masks[rows, :_BINS] * frame.spectrum[:_BINS])

    start = int(np.flatnonzero(scene.mix)[0])
    splitter = watched_detector(scene.rate_hz, watch, model=model)
    splitter.process(scene.mix[start:])
    own = np.array(masked).view(np.float32)
    mix, *parts = (
        _spectra(audio[start:], splitter.framing).copy().view(np.float32)
        for audio in (scene.mix, *(scene.parts[name] for name in names))
    )
    truth = np.stack(parts, axis=-1)
    embeddings, weights, band_power = map(np.array, zip(*steps, strict=True))
    flat = np.stack(parts).reshape(len(parts), -1)
    heard = Heard(
        scene.name,
        embeddings,
        weights,
        band_power,
        np.add.reduceat(own @ truth, fresh_hops),
        np.add.reduceat(own @ own.swapaxes(1, 2), fresh_hops),
        Products.of(flat, flat, mix.ravel()),
    )
    if scene.enrolment is not None:
        alone = Scene("enrolment", scene.rate_hz, scene.enrolment, {"a": scene.enrolment})
        heard.enrolment = hear(alone, ["a"], first_slot, model)
    return heard


def hear_all(folder: Path, cache: Path, sets: list[str], model: str) -> list[Heard]:
    """Of `four`, the tonal part. Empty `cache` when the detector changes."""
    cache.mkdir(parents=True, exist_ok=True)
    found: list[Heard] = []
    for name in sets:
        path = cache / f"{model}-{name}.pickle"
        if not path.exists():
            slot = 2 if name in ("tonal_pair", "duet", "four", "solo") else 0
            scenes = read_scenes(folder, [name])
            heard = [
                hear(s, [p for p in s.parts if len(p) == 1] or ["tonal"], slot, model)
                for s in scenes
            ]
            path.write_bytes(pickle.dumps(heard))
        found += pickle.loads(path.read_bytes())
    return found
