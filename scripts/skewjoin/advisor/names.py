"""What the tables are called in SQL."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path

from skewjoin.advisor.inputs import COMPRESSED, PARQUET, Source, table_name
from skewjoin.errors import UsageError

FILE_SUFFIXES = {".csv", ".tsv", ".txt"} | COMPRESSED | PARQUET


def _parts(name: str) -> list[str]:
    parts = next(csv.reader([name], delimiter="."), []) if name.isprintable() else []
    if not parts or not all(parts):
        raise UsageError(f"{name!r} is not a table name, such as votes or sales.votes")
    return parts


def sql_names(sources: Sequence[Source], names: Sequence[str] | None) -> list[list[str]]:
    """Each side's qualified name, in parts. Two files never get one name, which would self-join."""
    if names:
        return list(map(_parts, names))
    roles = ("left", "right")
    stems = list(map(table_name, sources, roles))
    files = {Path(each).resolve() for each in sources if isinstance(each, str | os.PathLike)}
    if len(files) == 2 and stems[0].casefold() == stems[1].casefold():
        return [[f"{role}_{stem}"] for role, stem in zip(roles, stems, strict=True)]
    return [[stem] for stem in stems]


def tables_or_files(arguments: Sequence[str]) -> list[list[str]]:
    """For --profile-query, which reads no file."""
    return [
        as_file if os.sep in text or Path(text).suffix.lower() in FILE_SUFFIXES else _parts(text)
        for text, as_file in zip(arguments, sql_names(arguments, None), strict=True)
    ]
