"""All that the author of a plugin needs. docs/plugins.md explains it."""

from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import AudioPlugin, Plugin, PluginSettings
from stream_asa.engine.settings import parameter

__all__ = ["AudioPlugin", "Frame", "Framing", "Plugin", "PluginSettings", "parameter"]
