"""Reads a document's values by their declared types, and explains what does not fit."""

import reprlib
from collections.abc import Callable
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from stream_asa.documents.document import Document, Key
from stream_asa.engine.settings import Settings, declarations
from stream_asa.errors import UserError, choices

S = TypeVar("S", bound=Settings)
Special = Callable[[Key], type[Settings] | None]
"""Gives the type at a key where the annotations cannot."""


def validate(
    document: Document, root: type[S], tree: dict[str, Any], special: Special = lambda _: None
) -> S:
    # A section with nothing under it, as when its lines are commented out, takes its defaults.
    tree = {k: v for k, v in tree.items() if v is not None or k not in root.model_fields}

    def type_at(key: Key) -> type[Settings]:
        if not key:
            return root
        if found := special(key):
            return found
        parent = type_at(key[:-1])
        field = parent.model_fields.get(str(key[-1]))
        # A list's index or a mapping's name leads to the same type as the field itself.
        return (field and _settings_in(field.annotation)) or parent

    try:
        return root.model_validate(tree)
    except ValidationError as error:
        faults = (document.error(f["loc"], _explain(f, type_at)) for f in error.errors()[:10])
        raise UserError("\n".join(map(str, faults))) from None


def _settings_in(annotation: Any) -> type[Settings] | None:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return annotation
    return next(filter(None, map(_settings_in, get_args(annotation))), None)


def _explain(fault: ErrorDetails, type_at: Callable[[Key], type[Settings]]) -> str:
    key = fault["loc"] or ("",)
    name, owner = str(key[-1]), type_at(key[:-1])
    found = "nothing" if fault["input"] is None else reprlib.repr(fault["input"])
    declared = declarations(owner).get(name)
    match fault["type"]:
        case "value_error":
            return str(fault["ctx"]["error"])
        case "missing":
            return f"it is missing. Add it. {declared.help if declared else ''}".rstrip()
        case "extra_forbidden":
            for section, field in owner.model_fields.items():
                if name in getattr(field.annotation, "model_fields", ()):
                    return f"unknown key. Did you mean '{section}.{name}'?"
            return f"unknown key. {choices(name, owner.model_fields)}"
        case "model_type":
            return f"found {found}, but it holds keys: {', '.join(type_at(key).model_fields)}."
        case "literal_error" if declared and declared.choices:
            return f"found {found}. {choices(str(fault['input']), map(str, declared.choices))}"
        case _:
            is_ranged = declared and declared.high is not None
            allowed = f" Allowed: {declared.allowed}." if declared and is_ranged else ""
            return f"found {found}. {fault['msg'].replace('Input', 'It', 1)}.{allowed}"
