"""The live settings, and what becomes of them when a preset is saved or switched."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from stream_asa.engine.routing import Route
from stream_asa.engine.settings import Settings
from stream_asa.errors import UserError
from stream_asa.presets.schema import Preset
from stream_asa.presets.targets import Targets

S = TypeVar("S", bound=Settings)
_UNROUTED = Route(to=[])


@dataclass(frozen=True)
class Setup:
    name: str
    filed: Preset
    """As it was last read."""
    preset: Preset
    """With what has been changed since."""
    targets: Targets
    key: str
    live_mutes: frozenset[str] = frozenset()
    """Streams that were muted during the show, and not by their preset from the start."""

    @classmethod
    def of(cls, name: str, filed: Preset, preset: Preset | None = None) -> "Setup":
        preset = preset or filed
        return cls(name, filed, preset, Targets(preset), preset.chain_key())

    def route(self, stream: str) -> Route:
        return self.preset.routes.get(stream, _UNROUTED)

    def value(self, target: str) -> Any:
        return self.targets.get(self.preset, target)

    def changed(self, target: str, value: Any) -> "Setup":
        preset = self.targets.put(self.preset, target, value)
        if preset.chain is self.preset.chain:
            return replace(self, preset=preset)._noting_mutes_since(self)
        # A plugin's parameter can change which streams there are.
        routes = {
            stream: preset.routes.get(stream, Route(to=[number]))
            for number, stream in enumerate(preset.streams(), 1)
            if stream in preset.routes or stream not in self.targets.streams
        }
        after = Setup.of(self.name, self.filed, preset.model_copy(update={"routes": routes}))
        return after._noting_mutes_since(self)._muting_for(self.live_mutes, self, only_heirs=True)

    def reloaded(self, filed: Preset) -> "Setup":
        """What the edit did not touch keeps its live value."""
        old, live = self.filed, self.preset
        routes = dict(filed.routes)
        for stream in set(filed.streams()) & set(self.targets.streams):
            route = _kept(*(p.routes.get(stream, _UNROUTED) for p in (old, filed, live)))
            if stream in routes or route != _UNROUTED:
                routes[stream] = route
        is_same_chain = [e.plugin for e in old.chain] == [e.plugin for e in filed.chain]
        chain = map(_kept, old.chain, filed.chain, live.chain) if is_same_chain else filed.chain
        update: dict[str, Any] = {
            part: _kept(*(getattr(p, part) for p in (old, filed, live)))
            for part in ("audio", "mixer", "midi")
        }
        preset = filed.model_copy(update=update | {"routes": routes})
        with suppress(UserError):  # the live parameters may not go with the new ones
            tuned = preset.model_copy(update={"chain": list(chain)})
            preset = tuned if tuned.streams() == filed.streams() else preset
        after = Setup.of(self.name, filed, preset)
        return after._noting_mutes_since(self)._muting_for(self.live_mutes, self, only_heirs=True)

    def switched(self, name: str, filed: Preset) -> "Setup":
        """The devices stay, and so do the controller and the mutes."""
        live = self.preset
        midi = live.midi.model_copy(update={"controls": filed.midi.controls or live.midi.controls})
        mixer = filed.mixer.changed("mute", filed.mixer.mute or live.mixer.mute)
        preset = filed.model_copy(update={"audio": live.audio, "midi": midi, "mixer": mixer})
        return Setup.of(name, filed, preset)._muting_for(self.live_mutes, self, only_heirs=False)

    def _noting_mutes_since(self, before: "Setup") -> "Setup":
        live_mutes = frozenset(
            stream
            for stream in set(self.targets.streams) & set(before.targets.streams)
            if self.route(stream).mute
            and (stream in before.live_mutes or not before.route(stream).mute)
        )
        return replace(self, live_mutes=live_mutes)

    def _muting_for(self, muted: frozenset[str], before: "Setup", only_heirs: bool) -> "Setup":
        """If a muted stream is no more, its sound could be in any stream that is new."""
        streams = set(self.targets.streams)
        due = set() if muted <= streams else streams - set(before.targets.streams)
        due |= set() if only_heirs else muted & streams
        preset = self.preset
        for stream in due:
            preset = self.targets.put(preset, f"routes.{stream}.mute", True)
        return replace(self, preset=preset, live_mutes=self.live_mutes | due)


def _kept(old: S, new: S, live: S) -> S:
    same = [name for name in type(new).model_fields if getattr(old, name) == getattr(new, name)]
    for name in same:
        if getattr(live, name) != getattr(new, name):
            new = new.changed(name, getattr(live, name))
    return new
