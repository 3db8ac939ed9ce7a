"""Plays a stimulus to the shipped streaming engine, and asks its posterior questions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from stream_asa.dsp.arrays import Doubles
from stream_asa.engine.splitter import Splitter
from stream_asa.plugins.scene_report import Element, Hypothesis
from stream_asa.presets.loading import load
from stream_asa.recording.scene import SceneLog
from tools.tracker.stimuli import LEAD_S, RATE

Sources = list[list[Element]]
Stimulus = Doubles | Callable[[Generator], Doubles]


@dataclass(frozen=True)
class Listener:
    """`pitch`, `tempo` and `gain_db` move the stimuli from those the model was tuned on."""

    seeds: int = 10
    settings: Sequence[str] = ()
    pitch: float = 1.0
    tempo: float = 1.0
    gain_db: float = 0.0

    def posterior(self, audio: Doubles, seed: int) -> list[Hypothesis]:
        preset = load("sources", self.settings)
        splitter, log = Splitter(preset.plugins(), RATE, seed), SceneLog()
        splitter.watch(log.add)
        splitter.process((audio * 10 ** (self.gain_db / 20)).astype(np.float32))
        return log.ending().hypotheses

    def expect(self, stimulus: Stimulus, question: Callable[[Sources], float]) -> float:
        """The posterior mean at the end of the sound, over the seeds. NaN answers are left out."""
        total = weight = 0.0
        for seed in range(self.seeds):
            audio = stimulus(np.random.default_rng(seed)) if callable(stimulus) else stimulus
            for hypothesis in self.posterior(audio, seed):
                if not np.isnan(answer := question(hypothesis.sources)):
                    total += hypothesis.weight * answer
                    weight += hypothesis.weight
        return total / weight if weight else np.nan


def covers(element: Element, start_s: float, end_s: float) -> bool:
    """Times count from the start of the sound."""
    return element.onset_s <= LEAD_S + start_s and LEAD_S + end_s <= element.offset_s


def is_near(element: Element, hz: float, tolerance: float = 0.03) -> bool:
    return element.hz is not None and abs(element.hz / hz - 1) <= tolerance


def source_of(sources: Sources, hz: float, time_s: float) -> int | None:
    """Which source has that pitch at that time."""
    for number, elements in enumerate(sources):
        if any(covers(e, time_s, time_s) and is_near(e, hz, 0.04) for e in elements):
            return number
    return None


def has_tone(sources: Sources, hz: float, start_s: float, end_s: float) -> bool:
    elements = (element for source in sources for element in source)
    return any(e.kind == "tone" and is_near(e, hz) and covers(e, start_s, end_s) for e in elements)
