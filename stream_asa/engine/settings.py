"""The base of everything that a preset can set."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """A field's type, range, default and description are its one declaration.

    Its name carries the unit.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
