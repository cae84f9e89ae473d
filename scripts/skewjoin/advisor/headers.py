"""Finds the header and separator of a CSV or TSV file, and its numeric columns, from its start."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from skewjoin.advisor.columns import folded
from skewjoin.advisor.parts import compression_of, is_sparks

SEPARATORS = (",", "\t", ";", "|")
FIRST_LINES = 20
# Spark writes CSV without a header by default, and reads its columns as _c0, _c1 and so on.
UNNAMED = re.compile(r"_c\d+")
NUMERIC = re.compile(r"\W*\d[\d\W]*")  # digits and punctuation only, so dates match too


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    records: int  # CSV records to skip: the header and all above it. A record may span lines.
    padded: bool = False  # a space follows each separator
    numeric: Sequence[int] = ()  # indexes of the columns whose first rows hold only numbers


def _first_lines(path: Path) -> list[str]:
    """Raises UnicodeError if the file is not UTF-8 text."""
    with pa.input_stream(path, compression_of(path)) as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
        lines = list(itertools.islice(text, FIRST_LINES))
        if path.suffix.lower() == ".zst":
            # DuckDB does not notice a truncated zstd stream, but pyarrow raises at its end.
            while stream.read(1 << 24):
                pass
    if lines and "\0" in lines[0]:
        raise UnicodeError
    return lines


def _records(path: Path, lines: list[str], separator: str, trim: bool = False) -> list[list[str]]:
    """Parses the lines as CSV, stopping at a field that is too long for the csv module."""
    escape = "\\" if is_sparks(path) else None
    records: list[list[str]] = []
    with contextlib.suppress(csv.Error):
        records.extend(
            csv.reader(lines, delimiter=separator, escapechar=escape, skipinitialspace=trim)
        )
    return records


def _header_among(
    records: list[list[str]], separator: str, keys: Sequence[str]
) -> tuple[bool, Header]:
    """Returns whether a header was found by a key's name, and the header.

    The header is the first record that names a key and has more filled fields than every record
    above it, which skips titles. Failing that, it is the first record that is not empty.
    """
    first, widest = None, 0
    for number, names in enumerate(records, 1):
        header = Header(names, separator, number)
        filled = sum(map(bool, names))
        if filled > widest and set(map(folded, names)) & set(map(folded, keys)):
            return True, header
        first, widest = first or (header if filled else None), max(widest, filled)
    return False, first or Header([], separator, 0)


def _without_header(candidates: Sequence[Header], keys: Sequence[str]) -> Header:
    """Names the columns _c0, _c1 and so on, for a file that has no header.

    `candidates` holds the first line as split by each separator, the likeliest separator first.
    """
    first = next((each for each in candidates if each.names[1:]), candidates[0])
    if first.separator in ";|" and set(filter(UNNAMED.fullmatch, keys)) == {"_c0"}:
        raise csv.Error(f"{first.separator!r} may or may not separate columns; add a header")
    return Header([f"_c{n}" for n in range(len(first.names))], first.separator, 0)


def find_header(path: Path, keys: Sequence[str]) -> Header:
    """Tries each separator, preferring a header that names a key, then the earliest and widest."""
    lines = _first_lines(path)
    # A header of one column contains no separator, so ties go to the one that the suffix implies.
    default_separator = "\t" if ".tsv" in map(str.lower, path.suffixes) else ","
    found = [
        _header_among(_records(path, lines, s), s, keys) for s in (default_separator, *SEPARATORS)
    ]
    names_a_key, header = max(
        found, key=lambda each: (each[0], -each[1].records, len(each[1].names))
    )
    if not names_a_key and any(map(UNNAMED.fullmatch, keys)):
        return _without_header([first for _, first in found], keys)
    names, *rows = _records(path, lines, header.separator, trim=True)[header.records - 1 :] or [[]]
    if header.names[1:] and all(name.startswith(" ") for name in header.names[1:]):
        header = replace(header, names=names, padded=True)
    # Skip the first row, which may hold units, and the last, which may be a total.
    columns = zip(*[row for row in rows if len(row) == len(names)][1:-1], strict=True)
    filled = (list(filter(None, column)) for column in columns)
    numeric = [n for n, cells in enumerate(filled) if cells and all(map(NUMERIC.fullmatch, cells))]
    return replace(header, numeric=numeric)
