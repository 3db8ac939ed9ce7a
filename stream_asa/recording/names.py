"""A stream's name as part of a file's."""

import re

_UNSAFE = re.compile(
    r'[\\/:*?"<>|%]|^[. ]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).', re.IGNORECASE
)


def file_stem(stream: str) -> str:
    """Whatever some system would take for more than text is written as in a web address."""
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", stream)
