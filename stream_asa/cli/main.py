"""The entry point."""

import io
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from stream_asa.cli.bench import bench
from stream_asa.cli.listings import check, devices, presets
from stream_asa.cli.run import run
from stream_asa.cli.separate import demo, separate
from stream_asa.cli.terminal import complain, hush_native_libraries, say
from stream_asa.errors import UserError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (run, separate, demo, check, bench, devices, presets):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"stream-asa {version('stream-asa')}")
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Split one microphone or recording into voice, tonal sound, transients and ambience."""


def main() -> None:
    hush_native_libraries()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # SIGINT too, since a shell starts background jobs with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name="stream-asa")
    except UserError as error:
        complain("error", error)
        sys.exit(1)
