"""The tracker as a stage of the chain."""

from typing import TYPE_CHECKING

from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import RESIDUAL, Plugin, PluginSettings
from stream_asa.engine.settings import parameter
from stream_asa.plugins.detector.layout import KINDS, SLOTS

if TYPE_CHECKING:
    from stream_asa.plugins.tracker.talkers import Talkers
    from stream_asa.plugins.tracker.tracking import Tracking


class TrackerSettings(PluginSettings):
    particles: int = parameter(4, "Hypotheses about the sources, held at once.", low=1, high=128)
    moves: int = parameter(
        64, "On each hop, shared among the particles; 0 is off.", low=0, high=10_000, live=True
    )


class Tracker(Plugin):
    """Follows up to five sources, or the detector's two talkers, and keeps each on its stream.

    It publishes, in `scene_report`'s terms:
    `occupants`: an `Occupant` by stream, for those that are taken.
    `credits`: a `Credit` for each element that became final on this hop.
    `ending`: a function that gives the `Ending`. It is too slow for the audio thread.
    """

    settings_type = TrackerSettings
    settings: TrackerSettings
    needs: tuple[str, ...] = ("band_shares",)
    wants = ("element_proposals", "group_proposals")
    provides = ("occupants", "credits", "ending")
    splits: tuple[str, ...] = KINDS
    streams: tuple[str, ...] = ("source1", "source2", "source3", "source4", "source5", RESIDUAL)
    has_budget = numbered = True

    def connect(self, incoming: tuple[str, ...], wanted: set[str]) -> None:
        if incoming == SLOTS:
            self.needs, self.splits, self.has_budget = ("voice_slots",), SLOTS, False
            self.streams = ("talker1", "talker2", RESIDUAL)

    def prepare(self, framing: Framing, seed: int) -> None:
        self._tracking: Tracking | Talkers
        if self.splits == SLOTS:
            from stream_asa.plugins.tracker import talkers

            self._tracking = talkers.Talkers(framing, self.streams)
        else:
            from stream_asa.plugins.tracker import tracking

            self._tracking = tracking.Tracking(framing, self.streams, self.settings.particles, seed)

    def process(self, frame: Frame) -> None:
        moves = self.settings.moves
        self._tracking.process(frame, round(moves * frame.effort) if self.has_budget else moves)
