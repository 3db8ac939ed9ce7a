"""The base of everything that a preset can set, and the one declaration of each parameter."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stream_asa.errors import UserError


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    def changed(self, name: str, value: Any) -> Self:
        """A copy with one new value, which is checked."""
        try:
            return self.model_validate(dict(self) | {name: value})
        except ValidationError as error:
            if (fault := error.errors()[0])["type"] == "value_error":
                raise UserError(str(fault["ctx"]["error"])) from None
            allowed = declarations(type(self))[name].allowed
            raise UserError(f"{name}: found {reprlib.repr(value)}. Allowed: {allowed}.") from None


def parameter(
    default: Any,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    unit: str = "",
    live: bool = False,
    path_unless: Iterable[str] = (),
) -> Any:
    """Declares a field of a `Settings` class, for validation, MIDI, the page and the docs.

    A `live` one reaches a running plugin as a new `settings`. Any other rebuilds the chain.
    A `Path` is relative to the preset, and so is text that is not one of `path_unless`.
    """
    extra: dict[str, Any] = {"unit": unit, "live": live}
    if names := list(path_unless):
        extra |= {"format": "path", "examples": names}
    return Field(default, description=help, ge=low, le=high, json_schema_extra=extra)


@dataclass(frozen=True)
class Declaration:
    name: str
    kind: str
    """number, integer, boolean, choice, string or array."""
    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    unit: str = ""
    live: bool = False
    choices: tuple[Any, ...] = ()
    is_path: bool = False
    shipped_names: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        if self.choices:
            return ", ".join(map(str, self.choices))
        if self.is_path:
            return ", ".join([*self.shipped_names, "a path"])
        if self.low is not None and self.high is not None:
            return f"{self.low:g} to {self.high:g} {self.unit}".rstrip()
        return {"boolean": "true, false", "string": "text", "array": "a list"}.get(
            self.kind, self.kind
        )


@cache
def declarations(settings_type: type[Settings]) -> dict[str, Declaration]:
    found = {}
    for name, field in settings_type.model_json_schema()["properties"].items():
        field = field | field.get("anyOf", [{}])[0]  # of `X | None`, X
        found[name] = Declaration(
            name,
            "choice" if "enum" in field else field.get("type", "string"),
            field.get("default"),
            field.get("description", ""),
            field.get("minimum"),
            field.get("maximum"),
            field.get("unit", ""),
            field.get("live", False),
            tuple(field.get("enum", ())),
            field.get("format") == "path",
            tuple(field.get("examples", ())),
        )
    return found
