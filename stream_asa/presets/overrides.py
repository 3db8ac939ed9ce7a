"""Applies `KEY=VALUE` lines, as given to `--set`."""

from typing import Any

from stream_asa.errors import UserError
from stream_asa.plugins import PLUGINS
from stream_asa.presets.document import Document, Key, dotted, parse


def apply(document: Document, assignment: str) -> None:
    origin = f"--set {assignment}"
    path, equals, text = (part.strip() for part in assignment.partition("="))
    key: Key = tuple(path.split("."))
    if not equals or not all(key):
        raise UserError(f"{origin}: write KEY=VALUE, as in --set audio.buffer_ms=0.")
    if key == ("extends",):
        raise UserError(f"{origin}: only a file can extend. Give '{text}' as the preset instead.")
    # Anything else stays text, so that a device such as 'USB: Audio (hw:1,0)' needs no quoting.
    is_yaml = text.startswith(("[", "{", '"', "'")) or text in ("", "null", "~")
    value = parse(text, origin)[0] if is_yaml else text

    if key[0] in PLUGINS and len(key) > 1:
        names = [entry["plugin"] for entry in document.tree["chain"]]
        if key[0] not in names:
            raise UserError(f"{origin}: the chain has no '{key[0]}', only {', '.join(names)}.")
        index = names.index(key[0])
        _put(document, document.tree["chain"][index], ("chain", index), key[1:], value, origin)
    else:
        _put(document, document.tree, (), key, value, origin)


def _put(document: Document, node: Any, at: Key, key: Key, value: Any, origin: str) -> None:
    if not isinstance(node, dict):
        raise UserError(f"{origin}: {dotted(at)} has no '{key[0]}' in it. Set {dotted(at)} itself.")
    here = (*at, key[0])
    document.origins[here] = origin
    if len(key) > 1:
        if node.get(key[0]) is None:
            node[key[0]] = {}
        _put(document, node[key[0]], here, key[1:], value, origin)
    elif isinstance(value, dict) and isinstance(node.get(key[0]), dict):
        for name, inner in value.items():
            _put(document, node[key[0]], here, (name,), inner, origin)
    else:
        node[key[0]] = value
        document.origins = {
            known: origin if known[: len(here)] == here else place
            for known, place in document.origins.items()
        }
