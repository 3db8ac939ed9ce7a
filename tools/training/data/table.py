"""The form of the table of sources, and the files that each of its parts names."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from stream_asa.errors import UserError

TABLE = Path(__file__).with_name("sources.yaml")
SOUND_SUFFIXES = {".flac", ".mid", ".mp3", ".ogg", ".opus", ".wav", ".wv"}

Kind = Literal[
    "speech", "singing", "vocal", "tonal", "music", "events", "noise", "chatter", "rooms"
]
Style = Literal["song", "whisper", "shout", "scream", "laugh"]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Part(Entry):
    """Those of a source's files that are of one kind."""

    kind: Kind
    match: str
    """A regular expression, sought in each file's path within the source, in any case."""
    skip: str | None = None
    label: str = r"\1"
    """The speaker or class, which may use the groups of `match`. Each label becomes one file."""
    label_s: float = 600
    """Clips are taken in a shuffled order until a label has this much."""
    clip_s: float | None = None
    """A longer clip is cut to this."""
    rate_hz: int = 48_000
    floor_db: float | None = None
    """Takes the cleanest clips first, and none that is clipped or nearer than this to its floor."""
    screen: bool = False
    """Drops each clip in which the tagger hears a voice."""


class Source(Entry):
    origin: str
    credit: str
    licence: str
    parts: list[Part]
    """A file belongs to the first part that matches it."""


class Vocoding(Entry):
    """Speech of the base corpus, turned into another use of the voice."""

    style: Style
    speakers: int
    speaker_s: float


class Composing(Entry):
    """Made-up pieces: accompaniments if `music`, and solos if `tonal`."""

    kind: Literal["music", "tonal"]
    soundfont: str
    """Its path among the sources."""
    pieces: int


class Table(Entry):
    resort: dict[str, Kind | None]
    """New kinds for files of the base corpus, by a regular expression for their paths.
    Those with none are left out."""
    mixed: str
    """A regular expression for the base corpus's labels that may hold several people."""
    vocoded: list[Vocoding]
    composed: list[Composing]
    sources: dict[str, Source]
    """By the name of each one's folder."""


def load(path: Path) -> Table:
    try:
        return Table.model_validate(yaml.safe_load(path.read_text(encoding="utf-8")))
    except (OSError, yaml.YAMLError, ValidationError) as error:
        raise UserError(f"{path} is not a table of sources: {error}") from None


def sorted_files(source: Source, folder: Path) -> dict[tuple[Part, str], list[Path]]:
    """The source's files, by their part and label."""
    groups = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in SOUND_SUFFIXES or not path.is_file():
            continue
        name = path.relative_to(folder).as_posix()
        for part in source.parts:
            found = re.search(part.match, name, re.IGNORECASE)
            if found and not (part.skip and re.search(part.skip, name, re.IGNORECASE)):
                label = re.sub(r"[^a-z0-9:]+", "_", found.expand(part.label).lower()).strip("_")
                groups[part, label].append(path)
                break
    return groups
