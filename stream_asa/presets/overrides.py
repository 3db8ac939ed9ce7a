"""Applies `KEY=VALUE` lines, as given to `--set`."""

from typing import Any

from stream_asa import plugins
from stream_asa.documents.document import Document, Key, dotted, parse
from stream_asa.errors import UserError
from stream_asa.presets.schema import Preset
from stream_asa.presets.targets import labels


def read_line(assignment: str) -> tuple[Key, Any]:
    origin = f"--set {assignment}"
    path, equals, text = (part.strip() for part in assignment.partition("="))
    key: Key = tuple(path.split("."))
    if not equals or not all(key):
        raise UserError(f"{origin}: write KEY=VALUE, as in --set audio.buffer_ms=0.")
    if key == ("extends",):
        raise UserError(f"{origin}: only a file can extend. Give '{text}' as the preset instead.")
    # Anything else stays text, so that a device such as 'USB: Audio (hw:1,0)' needs no quoting.
    is_yaml = text.startswith(("[", "{", '"', "'")) or text in ("", "null", "~")
    return key, parse(text, origin)[0] if is_yaml else text


def apply(document: Document, assignment: str) -> None:
    _put(document, document.tree, (), *read_line(assignment), f"--set {assignment}")


def apply_to_chain(document: Document, assignment: str) -> bool:
    """Returns whether the line was about the chain or one of its plugins."""
    (name, *rest), value = read_line(assignment)
    chain, origin = document.tree["chain"], f"--set {assignment}"
    if name == "chain":
        apply(document, assignment)
        return True
    if name in Preset.model_fields or not rest or not isinstance(chain, list):
        return False
    names = labels([str(e.get("plugin") if isinstance(e, dict) else e) for e in chain])
    if name in names:
        index = names.index(name)
        _put(document, chain[index], ("chain", index), tuple(rest), value, origin)
    elif name in plugins.names():
        raise UserError(f"{origin}: the chain has no '{name}', only {', '.join(names)}.")
    return name in names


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
