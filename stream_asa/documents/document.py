"""YAML as a tree of mappings, lists and untyped text that remembers where each part came from.

YAML's own guesses are traps (`no` is false, `010` is 8, `1e3` is text), so the schema reads each
value by its declared type instead.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator

from stream_asa.errors import UserError

Key = tuple[str | int, ...]

MAX_BYTES = 64 * 1024
_MAX_DEPTH = 16
_UNPRINTABLE = re.compile("[\0-\b\v-\x1f\ud800-\udc7f\udd00-\udfff]")
_BACKSLASHES = "Put a Windows path in 'single quotes', or write it with /."
_MAX_VALUES = 10_000


def _known_version(version: object) -> object:
    if str(version) not in ("1", "1.0"):
        raise UserError(
            f"found {version!r}, and this stream-asa reads version 1. "
            "Upgrade it if the file comes from a newer one."
        )
    return version


Version = Annotated[int, BeforeValidator(_known_version)]


def dotted(key: Key) -> str:
    return ".".join(str(part + 1) if isinstance(part, int) else part for part in key)


@dataclass
class Document:
    name: str
    tree: dict[str, Any] = field(default_factory=dict)
    origins: dict[Key, str] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)

    def origin(self, key: Key) -> str:
        """Where the key was written, or else the nearest thing around it."""
        while key and key not in self.origins:
            key = key[:-1]
        return self.origins.get(key, self.name)

    def depth(self, key: Key) -> int:
        """Which of the files the key was written in. -1 for none, as with `--set`."""
        written_in = self.origins.get(key, "").rsplit(":", 2)[0]
        return next((n for n, file in enumerate(self.files) if str(file) == written_in), -1)

    def path(self, key: Key, text: str) -> Path:
        """Relative to the file that the key was written in. Windows' backslashes work anywhere."""
        folder = self.files[self.depth(key)].parent if self.depth(key) >= 0 else Path()
        return folder / os.path.expanduser(text.replace("\\", "/").replace("\0", ""))

    def error(self, key: Key, problem: str) -> UserError:
        return UserError(f"{self.origin(key)}: {dotted(key)}: {problem}")

    def over(self, base: "Document") -> "Document":
        """Mappings merge; anything else replaces."""
        tree, origins = _merged(base.tree, self.tree), base.origins | self.origins
        return Document(self.name, tree, origins, self.files + base.files)


def read_document(path: Path, kind: str, advice: str, asked_at: str = "") -> Document:
    try:
        with open(path, "rb") as file:
            text = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise UserError(f"{asked_at}cannot read the {kind} '{path}': {reason}. {advice}") from None
    if len(text) > MAX_BYTES:
        raise UserError(f"{path}: over {MAX_BYTES // 1024} KiB, too large for a {kind}. Is it one?")
    tree, origins = parse(text, str(path))
    if not isinstance(tree, dict):
        found = "nothing" if tree is None else "a list" if isinstance(tree, list) else "plain text"
        raise UserError(f"{path}: found {found}. A {kind} holds keys, such as 'version: 1'.")
    return Document(str(path), tree, origins, [path])


def _merged(base: Any, top: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(top, dict | None):
        return top
    return base | {key: _merged(base.get(key), value) for key, value in (top or {}).items()}


def parse(text: bytes | str, name: str) -> tuple[Any, dict[Key, str]]:
    """Returns the tree, and `name:line:column` for each key in it."""
    origins: dict[Key, str] = {}
    visited = 0

    def where(mark: Any) -> str:
        return f"{name}:{mark.line + 1}:{mark.column + 1}"

    def convert(node: yaml.Node, key: Key) -> Any:
        nonlocal visited
        visited += 1
        if len(key) > _MAX_DEPTH or visited > _MAX_VALUES:
            raise too_large
        origins[key] = where(node.start_mark)
        if isinstance(node, yaml.ScalarNode):
            if _UNPRINTABLE.search(node.value):
                raise UserError(f"{origins[key]}: found a control character. {_BACKSLASHES}")
            return None if node.tag == "tag:yaml.org,2002:null" else node.value
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, (*key, i)) for i, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for label, value in node.value:
            place = where(label.start_mark)
            if not isinstance(label, yaml.ScalarNode):
                raise UserError(f"{place}: found a list or mapping as a key. Use a name.")
            if label.value in mapping:
                raise UserError(f"{place}: '{label.value}' is given twice. Remove one.")
            mapping[label.value] = convert(value, (*key, label.value))
            origins[*key, label.value] = place
        merged = mapping.pop("<<", {})
        for shared in merged if isinstance(merged, list) else [merged]:
            if not isinstance(shared, dict):
                raise UserError(f"{origins[*key, '<<']}: '<<' takes a mapping, or a list of them.")
            origins.update({(*key, n): origins[*key, "<<"] for n in shared.keys() - mapping.keys()})
            mapping = shared | mapping
        return mapping

    too_large = UserError(
        f"{name}: nested deeper than {_MAX_DEPTH} levels, or over {_MAX_VALUES} values once "
        "aliases are expanded. Simplify it."
    )
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, [error.context, error.problem]))
        advice = "Check the brackets, quotes and indentation (spaces, not tabs)."
        raise UserError(
            f"{where(error.problem_mark)}: not valid YAML: {problem}. "
            + (_BACKSLASHES if "escape" in problem else advice)
        ) from None
    except yaml.reader.ReaderError as error:
        raise UserError(
            f"{name}: unreadable text at position {error.position} ({error.reason}). "
            "Save the file as UTF-8."
        ) from None
    except RecursionError:
        raise too_large from None
    except (ValueError, OverflowError) as error:  # such as an escape that names no character
        raise UserError(f"{name}: not valid YAML: {error}. Check the quoted text.") from None
    return convert(root, ()) if root else None, origins
