"""The tracker as a stage of the chain."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator

from stream_asa.dsp.framing import HOP_S, Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import RESIDUAL, Plugin, PluginSettings
from stream_asa.engine.settings import parameter
from stream_asa.errors import UserError
from stream_asa.plugins.detector.layout import KINDS, SLOTS
from stream_asa.plugins.tracker import enrolled

MAX_TALKERS = 5
_TALKERS = tuple(f"talker{number}" for number in range(1, MAX_TALKERS + 1))


class TrackerSettings(PluginSettings):
    particles: int = parameter(4, "Hypotheses about the sources, held at once.", low=1, high=128)
    moves: int = parameter(
        64, "Revisions tried at a time, by all particles; 0 is off.", low=0, high=10_000, live=True
    )
    talkers: Literal["auto", 1, 2, 3, 4, 5] = parameter(
        "auto", "How many people will speak. With auto, a lone talker stays whole."
    )
    lag_ms: float = parameter(
        0, "The audio waits so long for a surer answer.", low=0, high=2000, unit="ms"
    )
    known: list[str] = parameter([], "Enrolled voices. Each gets a stream of its name.")

    @field_validator("talkers", mode="before")
    @classmethod
    def _may_be_text(cls, talkers: Any) -> Any:
        return int(talkers) if talkers in tuple("12345") else talkers

    @field_validator("known", mode="before")
    @classmethod
    def _are_names(cls, known: Any) -> list[str]:
        if isinstance(known, str):
            known = [name.strip() for name in known.split(",") if name.strip()]
        listed = known if isinstance(known, list | tuple) else [] if known is None else [known]
        if not all(type(name) in (str, int) for name in listed):
            raise UserError("give a list of names, as in [anna, bob]. Put quotes round yes or no.")
        names = [enrolled.check_name(str(name)) for name in listed]
        if len({name.casefold() for name in names}) < len(names) or len(names) > MAX_TALKERS:
            raise UserError(f"found {len(names)} names. Give up to {MAX_TALKERS}, each once.")
        return names

    def settings_files(self) -> list[Path]:
        return [enrolled.path_of(name) for name in self.known]

    def fixed(self) -> Any:
        times = [path.stat().st_mtime_ns for path in self.settings_files() if path.exists()]
        return super().fixed(), times


class Tracker(Plugin):
    """Follows up to five sources, or with the detector's talker model up to five people.

    It publishes, in `scene_report`'s terms:
    `occupants`: an `Occupant` by stream, for those that are taken.
    `credits`: a `Credit` for each element that ended on this hop.
    `ending`: a function that gives the `Ending`. It is too slow for the audio thread.
    `shares`: (the detector's slots, streams), how the posterior shares them out.
    """

    settings_type = TrackerSettings
    settings: TrackerSettings
    needs = ("slots",)
    wants: tuple[str, ...] = ("element_proposals", "columns", "group_proposals")
    provides: tuple[str, ...] = ("occupants", "credits", "ending", "shares")
    splits: tuple[str, ...] = KINDS
    streams: tuple[str, ...] = ("source1", "source2", "source3", "source4", "source5", RESIDUAL)
    has_budget = numbered = True

    def connect(self, incoming: tuple[str, ...], wanted: set[str]) -> None:
        chosen = self.settings
        self.delay_hops = int(chosen.lag_ms / 1000 / HOP_S + 1e-6)
        self.has_hindsight = chosen.moves > 0
        if incoming == SLOTS:
            unnamed = 2 if chosen.talkers == "auto" else max(chosen.talkers - len(chosen.known), 1)
            self.splits, self.wants, self.has_budget = SLOTS, (), False
            self.streams = (*chosen.known, *_TALKERS[:unnamed], RESIDUAL)
            self.spare_streams = _TALKERS[unnamed:]
            self.provides = (*Tracker.provides, "turns")
        elif chosen.known:
            raise UserError(
                "tracker.known names the streams of talkers. Use the preset 'talkers', "
                "or set detector.model to talkers."
            )

    def prepare(self, framing: Framing, seed: int) -> None:
        from stream_asa.plugins.tracker.tracking import Grouping, Tracking

        if self.splits == SLOTS:
            from stream_asa.plugins.tracker.talkers import Talkers

            grouping: Grouping = Talkers(self.settings, len(self.streams), seed)
        else:
            from stream_asa.plugins.tracker.sources import Sources

            grouping = Sources(self, framing, seed)
        self._tracking = Tracking(self, grouping, framing)
        self._seed = seed

    def process(self, frame: Frame) -> None:
        moves = self.settings.moves
        self._tracking.process(frame, round(moves * frame.effort) if self.has_budget else moves)

    def survey(self, frame: Frame) -> None:
        if frame.published["slots"].is_fresh:
            for pair in self._tracking.grouping.pairs:
                pair.survey(frame.published["slots"])

    def conclusions(self) -> Any:
        return [pair.surveyed for pair in self._tracking.grouping.pairs]

    def foresee(self, conclusions: Any) -> None:
        for pair, surveyed in zip(self._tracking.grouping.pairs, conclusions, strict=True):
            pair.foresee(surveyed, self.settings.particles, self.settings.moves, self._seed)

    def memories(self) -> dict[str, Any]:
        return self._tracking.grouping.memories()

    def recall(self, memories: Mapping[str, Any]) -> None:
        self._tracking.grouping.recall(memories)
