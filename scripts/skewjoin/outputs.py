"""Writes files that skewjoin names itself, such as data.csv, without overwriting the user's own.

An existing file is replaced only if skewjoin wrote it. The file's first bytes show that, rather
than a list kept beside it, so an output folder may be copied, pruned or committed.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from skewjoin.errors import UsageError
from skewjoin.files import check_writable, write_atomically

# How much of a file is searched: enough for a result file's context, which lists every CPU.
OPENING_BYTES = 1 << 18

# How each kind of output begins. Pages and figures name skewjoin as their maker.
SIGNATURES = {
    ".csv": rb"run,name,verified,samples,measured_ms,least_ms,most_ms,modelled_ms,",
    ".html": rb'<!doctype html>\s+(<.*>\s+){3}<meta name="generator" content="skewjoin">',
    ".json": rb'\{"context":\{"skewjoin_format": .*"peers": \{',
    ".png": rb"(?s)\x89PNG.{33}tEXtSoftware\0skewjoin",
    ".svg": rb"(?s)<\?xml.{,1000}<dc:creator>\s*<cc:Agent>\s*<dc:title>skewjoin</dc:title>",
}
# The outputs of version 0.1.0 do not name their maker. A page is recognised by its style sheet, a
# PNG by having 110 dots to the inch and no other metadata, and an SVG by being Matplotlib's without
# a date.
UNSIGNED = {
    ".html": rb"<!doctype html>\s+(<.*>\s+){6}body \{ font: 16px/1\.5 system-ui, sans-serif; "
    rb"color: #222; background: #fff; margin: 0 auto; max-width: 1180px;",
    ".png": rb"(?s)\x89PNG.{20}\x08\x06.{11}pHYs(\0\0\x10\xeb){2}\x01.{8}IDAT",
    ".svg": rb"(?s)<\?xml.{,1000}StillImage\"/>\s*<dc:format>.{,100}<dc:title>Matplotlib",
}


def _opening_matches(path: Path, patterns: Mapping[str, bytes]) -> bool:
    if path.suffix not in patterns or not path.is_file():
        return False
    with path.open("rb") as file:
        return re.match(patterns[path.suffix], file.read(OPENING_BYTES)) is not None


def _written_by_skewjoin(path: Path) -> bool:
    if _opening_matches(path, SIGNATURES):
        return True
    # Other programs write undated SVG too, so an unsigned SVG counts only if the PNG of the same
    # name is also recognised.
    if path.suffix == ".svg" and not _opening_matches(path.with_suffix(".png"), UNSIGNED):
        return False
    return _opening_matches(path, UNSIGNED)


def check_outputs(paths: Iterable[Path]) -> None:
    """Refuses if writing any of these files would replace one that skewjoin did not write."""
    foreign = []
    for path in paths:
        if (path.exists() or path.is_symlink()) and not _written_by_skewjoin(path):
            foreign.append(str(path))
        else:
            check_writable(path)
    if foreign:
        raise UsageError(
            f"refusing to replace {', '.join(foreign)}, which skewjoin did not write under that "
            "name; move it away, or choose another folder"
        )


def write_outputs(contents: Mapping[Path, str | bytes]) -> None:
    """Writes the files in order, or none if any is refused."""
    check_outputs(contents)
    for path, content in contents.items():
        write_atomically(path, content)
