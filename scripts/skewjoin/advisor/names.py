"""Chooses the names by which the generated SQL refers to the user's tables."""

import csv
import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from skewjoin.advisor import parquet_files
from skewjoin.advisor.inputs import SIDES, Origin
from skewjoin.advisor.parts import COMPRESSED, table_stem
from skewjoin.advisor.queries import Query
from skewjoin.errors import UsageError

FILE_SUFFIXES = {".csv", ".tsv", ".txt", *COMPRESSED, *parquet_files.SUFFIXES}


def name_parts(name: str) -> list[str]:
    """Splits a name such as sales.votes at the dots that are outside double quotes."""
    parts = next(csv.reader([name], delimiter="."), []) if name.isprintable() else []
    if not parts or not all(parts):
        raise UsageError(f"{name!r} is not a table name, such as votes or sales.votes")
    return parts


def unused_name(name: str, taken: Iterable[str]) -> str:
    """The first of name, name_2, name_3 and so on that is not taken, ignoring letter case."""
    folded = {each.casefold() for each in taken}
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(n for n in itertools.chain([name], numbered) if n.casefold() not in folded)


def file_stems(origins: Sequence[Origin]) -> dict[Path, str]:
    """A distinct table name for each path, since a shared name would make the SQL a self-join."""
    paths = [
        (role, path)
        for role, origin in zip(SIDES, origins, strict=True)
        for path in (origin.paths if isinstance(origin, Query) else [origin])
        if isinstance(path, Path)
    ]
    stems = {path.resolve(): table_stem(path).casefold() for _, path in paths}
    names: dict[Path, str] = {}
    for role, path in paths:
        shared = list(stems.values()).count(stems[path.resolve()]) > 1
        name = f"{role}_{table_stem(path)}" if shared else table_stem(path)
        names.setdefault(path.resolve(), unused_name(name, names.values()))
    return {path: names[path.resolve()] for _, path in paths}


def sql_names(origins: Sequence[Origin], names: Sequence[str] | None) -> list[list[str]]:
    """Each side's qualified name, in parts. A SELECT gets an unused name, for its WITH query."""
    stems = file_stems(origins)
    if names:
        if isinstance(names, str) or len(names) != len(SIDES):
            raise UsageError("--names takes two names, the left table's and the right's")
        given = list(map(name_parts, names))
    else:
        given = []
        for role, origin in zip(SIDES, origins, strict=True):
            if isinstance(origin, Path):
                given.append([stems[origin]])
            elif isinstance(origin, Query):
                given.append([f"{role}_query"])
            else:
                given.append([f"{role}_table"])
    for side, origin in enumerate(origins):
        if isinstance(origin, Query):
            given[side] = [unused_name(given[side][-1], [*stems.values(), given[1 - side][-1]])]
    return given


def is_file_name(text: str) -> bool:
    """Tells a path from a table's name by its spelling, since --profile-query opens no file."""
    return os.sep in text or Path(text).suffix.lower() in FILE_SUFFIXES
