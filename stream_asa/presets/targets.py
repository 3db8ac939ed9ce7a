"""The settings that can be changed while the sound runs, by their dotted names."""

from dataclasses import replace
from typing import Any

from stream_asa.engine.plugin import PluginSettings
from stream_asa.engine.routing import MAX_CHANNEL, MixerSettings, Route
from stream_asa.engine.settings import Declaration, declarations
from stream_asa.errors import UserError, choices
from stream_asa.presets.schema import Preset

ACTIONS = {
    "record": Declaration("record", "boolean", False, "Whether a take is being recorded."),
    "save": Declaration("save", "boolean", False, "Saves the live settings under a new name."),
}
_OUTPUT = Declaration("to", "integer", 1, "The one output that it plays on.", 1, MAX_CHANNEL)
_SEND = Declaration("to", "boolean", False, "Whether it plays on that output.")
_PLAYABLE = ("number", "integer", "boolean", "choice")


def labelled(preset: Preset) -> dict[str, PluginSettings]:
    return dict(zip(labels([entry.plugin for entry in preset.chain]), preset.chain, strict=True))


def labels(plugins: list[str]) -> list[str]:
    """A plugin's name, with `-2` for its second time in the chain, and so on."""
    counts = [plugins[:number].count(name) + 1 for number, name in enumerate(plugins)]
    return [f"{name}-{n}" if n > 1 else name for name, n in zip(plugins, counts, strict=True)]


class Targets:
    """Those of one chain. Values are read from, and written to, any preset with that chain."""

    def __init__(self, preset: Preset) -> None:
        self.streams = preset.streams()
        self.declared: dict[str, Declaration] = {}
        for stream in self.streams:
            for name, declared in (declarations(Route) | {"to": _OUTPUT}).items():
                self.declared[f"routes.{stream}.{name}"] = declared
        for name, declared in declarations(MixerSettings).items():
            self.declared[f"mixer.{name}"] = declared
        for label, entry in labelled(preset).items():
            for name, declared in declarations(type(entry)).items():
                if declared.kind in _PLAYABLE:
                    self.declared[f"{label}.{name}"] = declared

    def find(self, target: str) -> Declaration:
        if output := self._output_in(target):
            return replace(_SEND, default=output)
        known = self.declared | ACTIONS
        if target not in known:
            alike = [name for name in known if name.split(".")[:-1] == target.split(".")[:-1]]
            raise UserError(f"there is no target '{target}'. {choices(target, alike or known)}")
        return known[target]

    def has(self, target: str) -> bool:
        return target in self.declared or target in ACTIONS or bool(self._output_in(target))

    def highest_output(self, target: str, ends: tuple[float, float] | None) -> int:
        """That a control of this range could route to."""
        if self.declared.get(target) is _OUTPUT and ends:
            return round(max(ends))
        return self._output_in(target)

    def get(self, preset: Preset, target: str) -> Any:
        owner, _, name = target.rpartition(".")
        if output := self._output_in(target):
            return output in self._route(preset, owner.removesuffix(".to")).to
        if owner.startswith("routes."):
            value = getattr(self._route(preset, owner), name)
            return min(value, default=None) if name == "to" else value
        return getattr(preset.mixer if owner == "mixer" else labelled(preset)[owner], name)

    def put(self, preset: Preset, target: str, value: Any) -> Preset:
        self.find(target)
        owner, _, name = target.rpartition(".")
        if output := self._output_in(target):
            owner, name = owner.removesuffix(".to"), "to"
            others = set(self._route(preset, owner).to) - {output}
            value = [*others, output] if value else list(others)
        elif self.declared.get(target) is _OUTPUT and not isinstance(value, list | str):
            value = [value]
        change: dict[str, Any]
        if owner.startswith("routes."):
            route = self._route(preset, owner).changed(name, value)
            change = {"routes": preset.routes | {owner.removeprefix("routes."): route}}
        elif owner == "mixer":
            change = {"mixer": preset.mixer.changed(name, value)}
        else:
            entries = labelled(preset)
            change = {"chain": [*(entries | {owner: entries[owner].changed(name, value)}).values()]}
        return preset.model_copy(update=change)

    def _output_in(self, target: str) -> int:
        """The N of `routes.STREAM.to.N`, or 0."""
        start, _, number = target.rpartition(".")
        is_send = self.declared.get(start) is _OUTPUT and number.isdecimal() and len(number) < 4
        return int(number) if is_send and int(number) <= MAX_CHANNEL else 0

    @staticmethod
    def _route(preset: Preset, owner: str) -> Route:
        return preset.routes.get(owner.removeprefix("routes."), Route(to=[]))
