"""The contract between the engine and a stage of the chain."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.settings import Settings
from stream_asa.errors import UserError


class PluginSettings(Settings):
    """An entry of a preset's `chain`. A plugin declares its parameters in a subclass."""

    plugin: str


class Plugin(ABC):
    """One stage of the chain. The engine never calls two of its methods at once.

    The control process makes plugins only to read their declarations, so loading and compiling
    belong in `prepare`.
    """

    settings_type: ClassVar[type[PluginSettings]] = PluginSettings
    needs: ClassVar[tuple[str, ...]] = ()
    """Names in `Frame.published` that an earlier plugin must provide."""

    provides: tuple[str, ...] = ()
    splits: tuple[str, ...] = ()
    """If it works on the masks that are in the frame: the streams that those must be."""
    streams: tuple[str, ...] = ()
    """Names of the rows of its masks. Those of the last plugin that has any are the output."""
    delay_hops: int = 0
    """How much older than the current frame is the one that its masks are for."""

    def __init__(self, settings: PluginSettings) -> None:
        self.settings = settings

    @abstractmethod
    def prepare(self, framing: Framing, seed: int) -> None:
        """Before audio, away from the audio thread: load, allocate, and forget any past."""

    @abstractmethod
    def process(self, frame: Frame) -> None:
        """Audio thread, once a hop: bounded work, with no I/O and no locks."""


def output_stage(chain: Sequence[Plugin]) -> Plugin:
    """Check the chain's order, and return the plugin whose streams it puts out."""
    provided: set[str] = set()
    streams: tuple[str, ...] = ()
    for plugin in chain:
        if missing := sorted(set(plugin.needs) - provided):
            raise UserError(
                f"'{plugin.settings.plugin}' needs {', '.join(missing)}, which no plugin before "
                "it provides. Add one, or change the order."
            )
        if plugin.splits and plugin.splits != streams:
            raise UserError(
                f"'{plugin.settings.plugin}' works on {', '.join(plugin.splits)}, but gets "
                f"{', '.join(streams) or 'no streams'}. Remove it, or change the order."
            )
        provided.update(plugin.provides)
        streams = plugin.streams or streams
    for plugin in reversed(chain):
        if plugin.streams:
            return plugin
    raise UserError("no plugin in the chain makes streams. Add one, such as 'detector'.")
