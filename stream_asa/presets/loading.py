"""From a name or path, and `--set` lines, to a checked preset."""

import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from stream_asa.engine.routing import MixerSettings, Route
from stream_asa.errors import UserError, choices
from stream_asa.plugins import PLUGINS
from stream_asa.presets import overrides, sources
from stream_asa.presets.document import Document, Key
from stream_asa.presets.schema import AudioSettings, Preset


def load(preset: str | Path, assignments: Iterable[str] = ()) -> Preset:
    document = sources.read(preset)
    streams = _streams(document)
    if document.tree.get("routes") is None:
        # Spelled out now, so that setting one route leaves the others in place.
        document.tree["routes"] = {stream: {} for stream in streams}
    for assignment in assignments:
        overrides.apply(document, assignment)
        streams = _streams(document)
    return _validate(document, document.tree | {"routes": _routes(document, streams)})


def _streams(document: Document) -> tuple[str, ...]:
    """Checks the chain, after filling in the default one."""
    if document.tree.get("chain") is None:
        document.tree["chain"] = Preset().model_dump()["chain"]
    chain_only = _validate(document, {"chain": document.tree["chain"]})
    try:
        return chain_only.streams()
    except UserError as error:
        raise document.error(("chain",), str(error)) from None


def _routes(document: Document, streams: tuple[str, ...]) -> Any:
    """The routes in stream order. One that names no output gets its stream's number."""
    routes = document.tree["routes"]
    if not isinstance(routes, dict):
        return routes
    for name in routes:
        if name not in streams:
            raise document.error(("routes", name), f"no such stream. {choices(name, streams)}")
    return {
        name: {"to": [number]} | (routes[name] or {})
        if isinstance(routes[name], dict | None)
        else routes[name]
        for number, name in enumerate(streams, 1)
        if name in routes
    }


def _validate(document: Document, tree: dict[str, Any]) -> Preset:
    # A section with nothing under it, as when its lines are commented out, takes its defaults.
    tree = {k: v for k, v in tree.items() if v is not None or k not in Preset.model_fields}
    try:
        return Preset.model_validate(tree)
    except ValidationError as error:
        faults = (str(document.error(f["loc"], _explain(f, tree))) for f in error.errors()[:10])
        raise UserError("\n".join(faults)) from None


def _explain(fault: ErrorDetails, tree: dict[str, Any]) -> str:
    *parent, name = fault["loc"] or ("",)
    found = "nothing" if fault["input"] is None else reprlib.repr(fault["input"])
    match fault["type"]:
        case "value_error":
            return str(fault["ctx"]["error"])
        case "extra_forbidden":
            for section in () if parent else ("audio", "mixer"):
                if name in _keys((section,), tree):
                    return f"unknown key. Did you mean '{section}.{name}'?"
            return f"unknown key. {choices(str(name), _keys(tuple(parent), tree))}"
        case "model_type":
            return f"found {found}, but it holds keys: {', '.join(_keys(fault['loc'], tree))}."
        case _:
            return f"found {found}. {fault['msg'].replace('Input', 'It', 1)}."


def _keys(section: Key, tree: dict[str, Any]) -> list[str]:
    match section:
        case ("audio",):
            return list(AudioSettings.model_fields)
        case ("mixer",):
            return list(MixerSettings.model_fields)
        case ("routes", _):
            return list(Route.model_fields)
        case ("chain", index):
            return list(PLUGINS[tree["chain"][index]["plugin"]].settings_type.model_fields)
        case _:
            return ["extends", *Preset.model_fields]
