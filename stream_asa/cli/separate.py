"""The commands that work on files: separate and demo."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from rich import progress

from stream_asa.cli.options import PRESET_HELP, SetOption
from stream_asa.cli.terminal import complain, console, printable, say
from stream_asa.demo import DEMO_RECORDING
from stream_asa.files.batch import distinct, separate_all
from stream_asa.files.messages import Outcome
from stream_asa.presets.loading import load

_DEFAULT_MAX_JOBS = 4  # each takes about 250 MB

OutOption = Annotated[
    Path, typer.Option("-o", "--out", metavar="DIR", help="Gets a folder of stems for each file.")
]


def separate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", readable=False)],
    out: OutOption,
    preset: Annotated[str, typer.Option(help=PRESET_HELP)] = "stems",
    plot: Annotated[
        bool, typer.Option("--plot", help="Also draw the gammatonegram, coloured by stream.")
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, max=256, help="Files at a time. Default: one a core, at most 4."),
    ] = None,
    settings: SetOption = None,
) -> None:
    """Split recordings into DIR/<name>/<stream>.wav."""
    loaded, files = load(preset, settings or ()), distinct(files)
    workers = jobs or min(os.cpu_count() or 1, _DEFAULT_MAX_JOBS)
    screen = console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
        redirect_stdout=console().is_terminal,
    )
    task = bar.add_task("separating", total=len(files))
    under_way: dict[Path, float] = {}
    finished = failed = 0
    with bar, closing(separate_all(files, out, loaded, plot, workers)) as reports:
        for report in reports:
            source = report.job.source
            if isinstance(report, Outcome):
                under_way.pop(source, None)
                finished += 1
                failed += report.problem is not None
                if report.problem:
                    complain("error", f"{printable(source)}: {report.problem}")
                else:
                    say(printable(f"{source} -> {report.job.folder}"))
            else:
                under_way[source] = report.part_done
            bar.update(task, completed=finished + sum(under_way.values()))
    if failed:
        raise typer.Exit(1)


def demo(out: OutOption = Path("stream-asa-demo")) -> None:
    """Split a bundled recording into stems and a picture. Needs no sound device."""
    separate([DEMO_RECORDING], out, plot=True)
    say("Play the mix (on the left) and then the stems, and open gammatonegram.png beside them.")
