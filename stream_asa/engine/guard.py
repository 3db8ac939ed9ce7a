"""Stands between the engine and its plugins."""

from collections.abc import Callable
from typing import Any

from stream_asa.engine.plugin import Stage
from stream_asa.errors import UserError


class Guard:
    """This one lets no fault pass, as suits files. Live audio has one that plays on."""

    effort = 1.0
    """Goes into `Frame.effort`."""

    def call(self, stage: Stage, method: Callable[..., None], *arguments: Any) -> bool:
        """Returns whether the method ran to its end."""
        try:
            method(*arguments)
        except Exception as error:
            self.blame(stage, described(error))
            return False
        return True

    def blame(self, stage: Stage, problem: str) -> None:
        raise fault(stage.name, problem)


def described(error: BaseException) -> str:
    return f"raised {type(error).__name__}: {error}"


def fault(plugin: str, problem: str) -> UserError:
    return UserError(
        f"the plugin '{plugin}' {problem}. Tell its author, or take it out of the chain."
    )


def prepare(stage: Stage, method: Callable[..., None], *arguments: Any) -> None:
    try:
        method(*arguments)
    except UserError:
        raise
    except Exception as error:
        raise fault(stage.name, f"could not be prepared: it {described(error)}") from error
