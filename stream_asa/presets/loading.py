"""From a name or path, and `--set` lines, to a checked preset."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from stream_asa import plugins
from stream_asa.documents.document import Document, Key
from stream_asa.documents.validation import validate
from stream_asa.engine.layout import Layout, arrange
from stream_asa.engine.settings import Settings, declarations
from stream_asa.errors import UserError, choices
from stream_asa.presets import overrides, sources
from stream_asa.presets.schema import Preset
from stream_asa.presets.targets import Targets


def load(preset: str | Path, assignments: Iterable[str] = ()) -> Preset:
    return resolve(sources.read(preset), assignments)


def resolve(document: Document, assignments: Iterable[str] = ()) -> Preset:
    former: set[str] = set()
    later = []
    for line in assignments:  # the chain comes first, since it decides which routes there are
        with suppress(UserError):
            former.update(_layout(document).streams)
        later += [] if overrides.apply_to_chain(document, line) else [line]
    layout = _layout(document)
    if document.tree.get("routes") is None:
        # Spelled out now, so that setting one route leaves the others in place.
        document.tree["routes"] = {stream: {} for stream in layout.streams}
    for line in later:
        overrides.apply(document, line)
    preset = _validate(document, document.tree | {"routes": _routes(document, layout, former)})
    _check_controls(document, preset)
    return _with_programs_located(document, preset)


def load_programs(preset: Preset) -> dict[int, Preset]:
    programs = {}
    for number, name in preset.midi.programs.items():
        try:
            programs[number] = load(name)
        except UserError as error:
            raise UserError(f"midi.programs.{number}: {error}") from None
    return programs


def _layout(document: Document) -> Layout:
    """Checks the chain, after filling in the default one."""
    if document.tree.get("chain") is None:
        document.tree["chain"] = [{"plugin": "detector"}]
    _resolve_paths(document)
    chain_only = _validate(document, {"chain": document.tree["chain"]})
    try:
        return arrange(chain_only.plugins())
    except UserError as error:
        raise document.error(("chain",), str(error)) from None


def _entry_type(entry: object) -> type[Settings] | None:
    with suppress(UserError):  # validation reports it, with its place
        if isinstance(entry, dict) and isinstance(entry.get("plugin"), str):
            return plugins.find(entry["plugin"]).settings_type
    return None


def _validate(document: Document, tree: dict[str, Any]) -> Preset:
    def special(key: Key) -> type[Settings] | None:
        return _entry_type(tree["chain"][key[1]]) if len(key) == 2 and key[0] == "chain" else None

    return validate(document, Preset, tree, special)


def _resolve_paths(document: Document) -> None:
    chain = document.tree["chain"]
    for number, entry in enumerate(chain if isinstance(chain, list) else ()):
        kind = _entry_type(entry)
        for name, declared in declarations(kind).items() if kind else ():
            text = entry.get(name)
            if declared.is_path and isinstance(text, str) and text not in declared.shipped_names:
                entry[name] = os.path.abspath(document.path(("chain", number, name), text))


def _routes(document: Document, layout: Layout, former: set[str]) -> Any:
    """The routes in stream order. One that names no output gets its stream's number."""
    routes, streams = document.tree["routes"], layout.streams
    if not isinstance(routes, dict):
        return routes
    # Routes lapse if they were written for another chain: in a base, or before a `--set`.
    depth = document.depth(("chain",))
    lapsed = {
        name
        for name in routes.keys() - set(streams)
        if document.depth(("routes", name)) > depth >= 0
        or (name in former and document.depth(("routes", name)) >= 0)
    }
    for name in routes:
        if name not in streams and name not in lapsed:
            raise document.error(("routes", name), f"no such stream. {choices(name, streams)}")
    if lapsed:
        routes = _handed_down(routes, layout)
    return {
        name: {"to": [number]} | (routes[name] or {})
        if isinstance(routes[name], dict | None)
        else routes[name]
        for number, name in enumerate(streams, 1)
        if name in routes
    }


def _handed_down(routes: dict[str, Any], layout: Layout) -> dict[str, Any]:
    """The parts of a split stream get its route. Other new streams get a number only if no route
    is left, since what a model removes must not turn up beside what it keeps."""
    routes = dict(routes)
    for section in layout.sections:
        if (split := section.stages[0].settings.split) in routes:
            routes = dict.fromkeys(section.streams, routes[split]) | routes
    return routes if routes.keys() & set(layout.streams) else dict.fromkeys(layout.streams)


def _check_controls(document: Document, preset: Preset) -> None:
    targets = Targets(preset)
    for number, control in enumerate(preset.midi.controls):
        at = "midi", "controls", number
        for target in control.target:
            try:
                declared = targets.find(target)
            except UserError as error:
                raise document.error((*at, "target"), str(error)) from None
            if declared.kind not in ("number", "integer"):
                continue
            low, high = declared.low, declared.high
            if not control.range and (low is None or high is None or declared.name == "to"):
                raise document.error(at, f"{target} needs a range, as in 'range: [1, 2]'.")
            for end in control.range or ():
                if (low is not None and end < low) or (high is not None and end > high):
                    problem = f"found {end:g}, but {target} takes {declared.allowed}."
                    raise document.error((*at, "range"), problem)


def _with_programs_located(document: Document, preset: Preset) -> Preset:
    written = (document.tree.get("midi") or {}).get("programs") or ()
    keys = range(len(written)) if isinstance(written, list) else list(written)
    if len(keys) > len(preset.midi.programs):
        raise document.error(("midi", "programs"), "a number is given twice. Remove one.")
    programs = {}
    for key, (number, name) in zip(keys, preset.midi.programs.items(), strict=True):
        path = document.path(("midi", "programs", key), name)
        programs[number] = name if sources.locate(name, path) != path else os.path.abspath(path)
    return preset.model_copy(update={"midi": preset.midi.model_copy(update={"programs": programs})})
