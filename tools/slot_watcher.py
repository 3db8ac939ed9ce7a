"""Shows the detector's slots to the tools that check it or fit to it."""

from collections.abc import Callable
from typing import Any

from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import Plugin, PluginSettings
from stream_asa.engine.splitter import Splitter
from stream_asa.plugins.detector.plugin import Detector, DetectorSettings


class _Watcher(Plugin):
    needs = ("slots",)

    def __init__(self, watch: Callable[[Frame], None]) -> None:
        super().__init__(PluginSettings(plugin="watcher"))
        self._watch = watch

    def prepare(self, framing: Framing, seed: int) -> None:
        """It keeps nothing."""

    def process(self, frame: Frame) -> None:
        self._watch(frame)


def watched_detector(rate_hz: int, watch: Callable[[Frame], None], **settings: Any) -> Splitter:
    detector = Detector(DetectorSettings(plugin="detector", **settings))
    return Splitter([detector, _Watcher(watch)], rate_hz, seed=0)
