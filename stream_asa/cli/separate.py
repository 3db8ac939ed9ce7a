"""The commands that work on files: separate and demo."""

import os
import shutil
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from rich import progress

from stream_asa.cli.options import PRESET_HELP, SetOption
from stream_asa.cli.run import perform
from stream_asa.cli.terminal import complain, console, printable, say
from stream_asa.control.desk import Options
from stream_asa.demo import DEMO_RECORDING
from stream_asa.files.batch import distinct, separate_all
from stream_asa.files.messages import Outcome
from stream_asa.presets.loading import load
from stream_asa.presets.schema import Preset

_DEFAULT_MAX_JOBS = 4  # each takes about 250 MB

OutOption = Annotated[
    Path, typer.Option("-o", "--out", metavar="DIR", help="Gets a folder of stems for each file.")
]


def separate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", readable=False)],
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
    workers = jobs or min(os.cpu_count() or 1, _DEFAULT_MAX_JOBS)
    _split(distinct(files), out, load(preset, settings or ()), plot, workers)


def demo(
    out: OutOption = Path("stream-asa-demo"),
    ui: Annotated[bool, typer.Option("--ui", help="Play it in a loop, on a page.")] = False,
    preset: Annotated[str, typer.Option(help=PRESET_HELP)] = "stems",
    settings: SetOption = None,
) -> None:
    """Split a bundled recording into stems and a picture. Needs no sound device."""
    if ui:
        perform(Options(preset, settings or (), spare_outputs=6, recording=DEMO_RECORDING), ui)
        return
    (folder,) = _split([DEMO_RECORDING], out, load(preset, settings or ()), plot=True, workers=1)
    shutil.copyfile(DEMO_RECORDING, folder / "demo-mix.flac")
    say("In that folder, play demo-mix.flac and then each stem, and open gammatonegram.png.")


def _split(files: list[Path], out: Path, preset: Preset, plot: bool, workers: int) -> list[Path]:
    """Returns the folders of stems, or exits with a failure once every file has had its turn."""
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
    finished, folders = 0, []
    with bar, closing(separate_all(files, out, preset, plot, workers)) as reports:
        for report in reports:
            source = report.job.source
            if isinstance(report, Outcome):
                under_way.pop(source, None)
                finished += 1
                if report.problem:
                    complain("error", f"{printable(source)}: {report.problem}")
                else:
                    if report.warning:
                        complain("warning", f"{printable(source)}: {report.warning}")
                    folders.append(report.job.folder)
                    say(printable(f"{source} -> {report.job.folder}"))
            else:
                under_way[source] = report.part_done
            bar.update(task, completed=finished + sum(under_way.values()))
    if len(folders) < len(files):
        raise typer.Exit(1)
    return folders
