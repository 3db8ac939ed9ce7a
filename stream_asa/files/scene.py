"""Collects what the tracker finds in a recording, and writes scene.json and a label file."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from stream_asa.dsp.gammatone import CENTRES_HZ
from stream_asa.engine.frame import Frame
from stream_asa.plugins.scene_report import Credit, Element, Ending, Hypothesis, described
from stream_asa.plugins.tracker.state import SPECTRUM_STEP

FORMAT_VERSION = 1
SPECTRUM_HZ = CENTRES_HZ[::SPECTRUM_STEP]


class SceneLog:
    def __init__(self) -> None:
        self._credits: list[Credit] = []
        self._ask: Callable[[], Ending] = lambda: Ending([], [Hypothesis(1.0, [])])

    def add(self, frame: Frame) -> None:
        self._credits += frame.published["credits"]
        self._ask = frame.published["ending"]

    def ending(self) -> Ending:
        """With the credits of the whole recording, in order of onset."""
        last = self._ask()
        credits = sorted(self._credits + last.credits, key=lambda credit: credit.element.onset_s)
        return Ending(credits, last.hypotheses)


def write_scene(ending: Ending, end_s: float, path: Path) -> None:
    def source_entry(elements: Sequence[Element]) -> dict[str, Any]:
        entries = [_entry(element, end_s) for element in elements if element.onset_s < end_s]
        return {"kind": elements[0].kind, "elements": entries}

    def nonempty(sources: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        return [source for source in sources if source["elements"]]

    published = defaultdict(list)
    for credit in ending.credits:
        published[credit.stream, credit.tenure, credit.element.kind].append(credit.element)
    scene = {
        "version": FORMAT_VERSION,
        "spectrum_hz": SPECTRUM_HZ.round(1).tolist(),
        "sources": nonempty(
            {"stream": stream, "tenure": tenure} | source_entry(elements)
            for (stream, tenure, _), elements in published.items()
        ),
        "hypotheses": [
            {
                "weight": hypothesis.weight,
                "sources": nonempty(map(source_entry, hypothesis.sources)),
            }
            for hypothesis in ending.hypotheses
        ],
    }
    path.write_text(json.dumps(scene, allow_nan=False) + "\n")


def _entry(element: Element, end_s: float) -> dict[str, Any]:
    entry = {
        "onset_s": element.onset_s,
        "offset_s": min(element.offset_s, end_s),
        "hz": element.hz,
        "level_db": element.level_db,
    }
    return entry | ({"spectrum_db": element.spectrum_db} if element.spectrum_db else {})


def write_labels(ending: Ending, end_s: float, path: Path) -> None:
    """In the form that Audacity imports: start, end and text, with tabs between."""
    with open(path, "w", encoding="utf-8") as file:
        for credit in ending.credits:
            element = credit.element
            if element.onset_s < end_s:
                span = f"{element.onset_s:.6f}\t{min(element.offset_s, end_s):.6f}"
                file.write(f"{span}\t{credit.stream} {described(element.kind, element.hz)}\n")
