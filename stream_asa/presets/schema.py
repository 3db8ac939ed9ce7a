"""Every key of a preset, with its type, range and default."""

from typing import Annotated

from pydantic import BeforeValidator, Field, SerializeAsAny

from stream_asa.dsp.arrays import Floats
from stream_asa.engine.plugin import Plugin, PluginSettings, output_stage
from stream_asa.engine.routing import Channel, MixerSettings, Route, gain_matrix
from stream_asa.engine.settings import Settings
from stream_asa.errors import UserError, choices
from stream_asa.plugins import PLUGINS

FORMAT_VERSION = 1
MAX_PLUGINS = 16


class AudioSettings(Settings):
    input: str | None = Field(None, description="Part of a device's name; else the default.")
    input_channel: Channel = 1
    output: str | None = Field(None, description="Part of a device's name; else the default.")
    buffer_ms: float = Field(
        16.0, ge=0, le=1000, description="The ring's delay; 0 processes inside the callback."
    )
    sample_rate: int | None = Field(
        None, ge=8_000, le=192_000, description="In Hz; else the device's own."
    )
    device_latency_ms: float | None = Field(
        None, gt=0, le=1000, description="Buffer to ask of the driver; else its low-delay default."
    )
    start_muted: bool | None = Field(
        None, description="Else only when a built-in microphone feeds built-in speakers."
    )

    def ring_samples(self, rate_hz: int) -> int:
        return max(round(self.buffer_ms * rate_hz / 1000), self.buffer_ms > 0)


def _plugin_settings(entry: object) -> PluginSettings:
    name = entry.get("plugin") if isinstance(entry, dict) else None
    if not isinstance(name, str):
        raise UserError("each entry must name its plugin, as in '- plugin: detector'.")
    if name not in PLUGINS:
        raise UserError(f"there is no plugin '{name}'. {choices(name, PLUGINS)}")
    return PLUGINS[name].settings_type.model_validate(entry)


def _known_version(version: object) -> object:
    if str(version) not in (str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
        raise UserError(
            f"found {version!r}, and this stream-asa reads version {FORMAT_VERSION}. "
            "Upgrade it if the preset comes from a newer one."
        )
    return version


ChainEntry = Annotated[SerializeAsAny[PluginSettings], BeforeValidator(_plugin_settings)]


class Preset(Settings):
    """A preset with `extends`, `--set` and defaults applied."""

    version: Annotated[int, BeforeValidator(_known_version)] = FORMAT_VERSION
    description: str = Field("", exclude=True)
    seed: int = Field(0, ge=0, lt=2**63)
    audio: AudioSettings = AudioSettings()
    chain: list[ChainEntry] = Field(
        [_plugin_settings({"plugin": "detector"})], max_length=MAX_PLUGINS
    )
    routes: dict[str, Route] = Field(default_factory=dict)
    mixer: MixerSettings = MixerSettings()

    def plugins(self) -> list[Plugin]:
        """A new, unprepared chain."""
        return [PLUGINS[entry.plugin](entry) for entry in self.chain]

    def streams(self) -> tuple[str, ...]:
        return output_stage(self.plugins()).streams

    def gains(self) -> Floats:
        return gain_matrix(self.streams(), self.routes, self.mixer)
