"""Every key of a preset, with its type, range and default."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator, Field, SerializeAsAny

from stream_asa import plugins
from stream_asa.documents.document import Version
from stream_asa.dsp.arrays import Floats
from stream_asa.engine.guard import described, fault
from stream_asa.engine.layout import arrange
from stream_asa.engine.plugin import PluginSettings, Stage
from stream_asa.engine.routing import Channel, MixerSettings, Route, gain_matrix
from stream_asa.engine.settings import Settings
from stream_asa.errors import UserError
from stream_asa.presets.midi import MidiSettings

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

    drift_correction: bool | None = Field(
        None, description="Else only when the input and the output are different devices."
    )

    reconnect: bool = Field(True, description="Wait for a lost device; else exit.")

    def ring_samples(self, rate_hz: int) -> int:
        return max(round(self.buffer_ms * rate_hz / 1000), self.buffer_ms > 0)


def _plugin_settings(entry: object) -> PluginSettings:
    name = entry.get("plugin") if isinstance(entry, dict) else None
    if not isinstance(name, str):
        raise UserError("each entry must name its plugin, as in '- plugin: detector'.")
    return plugins.find(name).settings_type.model_validate(entry)


def make_chain(entries: Iterable[PluginSettings]) -> list[Stage]:
    """New, unprepared plugins."""
    chain = []
    for entry in entries:
        kind = plugins.find(entry.plugin)
        try:
            chain.append(kind(entry))
        except Exception as error:
            raise fault(entry.plugin, f"could not be made: it {described(error)}") from None
    return chain


ChainEntry = Annotated[SerializeAsAny[PluginSettings], BeforeValidator(_plugin_settings)]


class Preset(Settings):
    """A preset with `extends`, `--set` and defaults applied."""

    version: Version = 1
    description: str = Field("", exclude=True)
    seed: int = Field(0, ge=0, lt=2**63)
    audio: AudioSettings = AudioSettings()
    chain: list[ChainEntry] = Field(
        [_plugin_settings({"plugin": "detector"})], max_length=MAX_PLUGINS
    )
    routes: dict[str, Route] = Field(default_factory=dict)
    mixer: MixerSettings = MixerSettings()
    midi: MidiSettings = MidiSettings()

    def plugins(self) -> list[Stage]:
        return make_chain(self.chain)

    def chain_key(self) -> str:
        """The same for two presets if a running chain can serve both."""
        return repr((self.seed, [entry.fixed() for entry in self.chain]))

    def streams(self) -> tuple[str, ...]:
        return arrange(self.plugins()).streams

    def gains(self) -> Floats:
        return gain_matrix(self.streams(), self.routes, self.mixer)
