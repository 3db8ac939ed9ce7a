"""The tracker as a stage of the chain."""

from pydantic import Field

from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import Plugin, PluginSettings
from stream_asa.plugins.detector.layout import KINDS


class TrackerSettings(PluginSettings):
    particles: int = Field(4, ge=1, le=128)
    moves: int = Field(
        100, ge=0, le=10_000, description="On each hop, shared among the particles; 0 is off."
    )


class Tracker(Plugin):
    """Uses `element_proposals` if there are any. It publishes, in `scene_report`'s terms:

    `occupants`: an `Occupant` by stream, for those that are taken.
    `credits`: a `Credit` for each element that became final on this hop.
    `ending`: a function that gives the `Ending`. It is too slow for the audio thread.
    """

    settings_type = TrackerSettings
    settings: TrackerSettings
    needs = ("band_shares",)
    provides = ("occupants", "credits", "ending")
    splits = KINDS
    streams = ("source1", "source2", "source3", "source4", "source5", "residual")

    def prepare(self, framing: Framing, seed: int) -> None:
        from stream_asa.plugins.tracker.tracking import Tracking

        settings = self.settings
        self._tracking = Tracking(framing, self.streams, settings.particles, settings.moves, seed)

    def process(self, frame: Frame) -> None:
        self._tracking.process(frame)
