"""The built-in plugins, by the names that presets use."""

from stream_asa.engine.plugin import Plugin
from stream_asa.plugins.detector.plugin import Detector
from stream_asa.plugins.tracker.plugin import Tracker

PLUGINS: dict[str, type[Plugin]] = {"detector": Detector, "tracker": Tracker}
