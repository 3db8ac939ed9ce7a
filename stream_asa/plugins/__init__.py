"""The plugins, by the names that presets use: the built-in ones, and those that are installed."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from stream_asa.engine.guard import described
from stream_asa.engine.plugin import AudioPlugin, Plugin, PluginSettings, Stage
from stream_asa.engine.settings import declarations
from stream_asa.errors import UserError, choices
from stream_asa.plugins.detector.plugin import Detector
from stream_asa.plugins.onnx_model.plugin import OnnxModel
from stream_asa.plugins.oscillators.plugin import Oscillators
from stream_asa.plugins.tracker.plugin import Tracker

ENTRY_POINT_GROUP = "stream_asa.plugins"
PLUGINS: dict[str, type[Stage]] = {
    "detector": Detector,
    "oscillators": Oscillators,
    "tracker": Tracker,
    "onnx_model": OnnxModel,
}


@cache
def _installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def names() -> list[str]:
    return list(PLUGINS | dict.fromkeys(sorted(_installed())))


def find(name: str) -> type[Stage]:
    """An outside plugin is imported only now, so a broken one harms no preset that lacks it."""
    if name in PLUGINS:
        return PLUGINS[name]
    if name not in _installed():
        raise UserError(f"there is no plugin '{name}'. {choices(name, names())}")
    point = _installed()[name]
    advice = f"Mend or reinstall its package{f', {point.dist.name}' if point.dist else ''}."
    try:
        found = point.load()
        if isinstance(found, type) and issubclass(found, Plugin | AudioPlugin):
            if not issubclass(found.settings_type, PluginSettings):
                raise TypeError("its settings_type is not a subclass of PluginSettings")
            declarations(found.settings_type)
            return found
    except (Exception, SystemExit) as error:
        raise UserError(f"importing the plugin '{name}' {described(error)}. {advice}") from None
    raise UserError(f"'{name}' is {point.value}, which is no kind of plugin. {advice}")
