"""The live settings, and what becomes of them when a preset is saved or switched."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
    live_mutes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Each stream that was muted during the show, with those that are known to lack its sound."""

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
            return replace(self, preset=preset)._following(self)
        # A plugin's parameter can change which streams there are.
        routes = {
            stream: preset.routes.get(stream, Route(to=[number]))
            for number, stream in enumerate(preset.streams(), 1)
            if stream in preset.routes or stream not in self.targets.streams
        }
        after = Setup.of(self.name, self.filed, preset.model_copy(update={"routes": routes}))
        return after._following(self)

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
        return after._following(self)

    def switched(self, name: str, filed: Preset) -> "Setup":
        """The devices stay, and so do the controller and the mutes."""
        live = self.preset
        midi = live.midi.model_copy(update={"controls": filed.midi.controls or live.midi.controls})
        mixer = filed.mixer.changed("mute", filed.mixer.mute or live.mixer.mute)
        preset = filed.model_copy(update={"audio": live.audio, "midi": midi, "mixer": mixer})
        after = replace(Setup.of(name, filed, preset), live_mutes=self.live_mutes)
        return after._muting(after.heirs | after.live_mutes.keys())

    @property
    def heirs(self) -> set[str]:
        """If a muted stream is no more, its sound could be in any of these."""
        streams = set(self.targets.streams)
        gone = [clear for stream, clear in self.live_mutes.items() if stream not in streams]
        return {stream for clear in gone for stream in streams - clear}

    def holding(self, assignments: Iterable[str]) -> "Setup":
        """A mute on the command line counts as one made during the show."""
        streams = frozenset(self.targets.streams)
        named = {s for s in streams for line in assignments if line.startswith(f"routes.{s}")}
        return replace(self, live_mutes={s: streams for s in named if self.route(s).mute})

    def heeding(self, before: "Setup") -> "Setup":
        """With the mutes that were made there, on streams that this lacks, as it warmed up."""
        late = before.live_mutes.keys() - self.live_mutes.keys() - set(self.targets.streams)
        if not late:
            return self
        after = replace(
            self, live_mutes={**self.live_mutes, **{s: before.live_mutes[s] for s in late}}
        )
        return after._muting(after.heirs)

    def _following(self, before: "Setup") -> "Setup":
        """Notes what has been muted or unmuted since, and mutes new heirs."""
        streams = frozenset(self.targets.streams)
        kept = streams.intersection(before.targets.streams)
        turned = {s for s in kept if self.route(s).mute != before.route(s).mute}
        opened = {s for s in turned if not self.route(s).mute}
        live_mutes = {
            s: clear | opened for s, clear in before.live_mutes.items() if s not in opened
        }
        after = replace(self, live_mutes=live_mutes | dict.fromkeys(turned - opened, streams))
        return after._muting((after.heirs | after.live_mutes.keys()) - kept)

    def _muting(self, streams: set[str]) -> "Setup":
        preset = self.preset
        for stream in streams.intersection(self.targets.streams):
            preset = self.targets.put(preset, f"routes.{stream}.mute", True)
        return replace(self, preset=preset)


def _kept(old: S, new: S, live: S) -> S:
    same = [name for name in type(new).model_fields if getattr(old, name) == getattr(new, name)]
    for name in same:
        if getattr(live, name) != getattr(new, name):
            new = new.changed(name, getattr(live, name))
    return new
