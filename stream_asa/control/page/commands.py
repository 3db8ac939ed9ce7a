"""What a page may ask for."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from stream_asa.control.desk import Desk
from stream_asa.control.midi.surface import MidiSurface
from stream_asa.engine.settings import Settings
from stream_asa.errors import UserError, choices
from stream_asa.presets import sources
from stream_asa.presets.saving import NameTakenError


class Change(Settings):
    do: Literal["change"]
    target: str
    value: bool | int | float | str | None


class Load(Settings):
    do: Literal["load"]
    name: str


class Save(Settings):
    do: Literal["save"]
    name: str
    replace: bool = False


class Learn(Settings):
    do: Literal["learn"]
    target: str | None


class Release(Settings):
    do: Literal["release"]


class Listen(Settings):
    do: Literal["listen"]
    on: bool


Command = Change | Load | Save | Learn | Release | Listen
_COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="do")])


def parse(text: str) -> Command | None:
    try:
        return _COMMAND.validate_json(text)
    except ValidationError:
        return None


def loadable(desk: Desk) -> list[str]:
    """A page can name a preset, but never a path of its own."""
    programs = desk.playing.preset.midi.programs.values()
    return list(dict.fromkeys([desk.first_preset, *sources.named(), *programs, desk.playing.name]))


def carry_out(command: Command | None, desk: Desk, midi: MidiSurface) -> dict[str, Any] | None:
    """Returns a reply for that page, if there is one."""
    match command:
        case Change(target=target, value=value):
            desk.change(target, value)
        case Load(name=name):
            if name not in loadable(desk):
                raise UserError(f"there is no preset {name!r}. {choices(name, loadable(desk))}")
            desk.switch(name)
        case Save(name=name, replace=replace):
            try:
                desk.save(name, replace)
            except NameTakenError:
                return {"type": "unsaved", "name": name, "problem": None}
            except UserError as error:
                desk.tell("error", str(error))
                return {"type": "unsaved", "name": name, "problem": str(error)}
        case Learn(target=target):
            midi.learn(target)
        case Release():
            desk.release()
        case _:
            raise UserError("a page sent something that is no command. Reload it.")
    return None
