"""YAML as a tree of mappings, lists and untyped text that remembers where each part came from.

YAML's own guesses are traps (`no` is false, `010` is 8, `1e3` is text), so the schema reads each
value by its declared type instead.
"""

from dataclasses import dataclass, field
from typing import Any

import yaml

from stream_asa.errors import UserError

Key = tuple[str | int, ...]

MAX_BYTES = 64 * 1024
_MAX_DEPTH = 16
_MAX_VALUES = 10_000


def dotted(key: Key) -> str:
    return ".".join(str(part + 1) if isinstance(part, int) else part for part in key)


@dataclass
class Document:
    name: str
    tree: dict[str, Any] = field(default_factory=dict)
    origins: dict[Key, str] = field(default_factory=dict)

    def origin(self, key: Key) -> str:
        """Where the key was written, or else the nearest thing around it."""
        while key and key not in self.origins:
            key = key[:-1]
        return self.origins.get(key, self.name)

    def error(self, key: Key, problem: str) -> UserError:
        return UserError(f"{self.origin(key)}: {dotted(key)}: {problem}")

    def over(self, base: "Document") -> "Document":
        """Mappings merge; anything else replaces."""
        return Document(self.name, _merged(base.tree, self.tree), base.origins | self.origins)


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
        shared = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
        return shared | mapping

    too_large = UserError(
        f"{name}: nested deeper than {_MAX_DEPTH} levels, or over {_MAX_VALUES} values once "
        "aliases are expanded. Simplify it."
    )
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise UserError(
            f"{where(error.problem_mark)}: not valid YAML: {error.problem}. "
            "Check the brackets, quotes and indentation (spaces, not tabs)."
        ) from None
    except yaml.reader.ReaderError as error:
        raise UserError(
            f"{name}: unreadable text at position {error.position} ({error.reason}). "
            "Save the preset as UTF-8."
        ) from None
    except RecursionError:
        raise too_large from None
    except (ValueError, OverflowError) as error:  # such as an escape that names no character
        raise UserError(f"{name}: not valid YAML: {error}. Check the quoted text.") from None
    return convert(root, ()) if root else None, origins
