"""Lists the files that make up a table, given a file, a folder or a glob."""

import glob
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from skewjoin.errors import UsageError

COMPRESSED = {".gz": "gzip", ".zst": "zstd"}
WILDCARD = re.compile(r"\[.*?]|[*?]")
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# Marks of table formats in which a log says which of the folder's files are still in the table.
TABLE_LOGS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json": "an Iceberg table",
    "_spark_metadata": "the output of a Spark stream",
}


@dataclass(frozen=True)
class Part:
    """One file of a table."""

    path: Path
    partition: dict[str, str | None]  # column values from key=value folders below the table's root


def compression_of(path: Path) -> str | None:
    return COMPRESSED.get(path.suffix.lower())


def is_sparks(path: Path) -> bool:
    """Whether the file is named as Spark names its output, like part-00000-<id>-c000.csv."""
    return re.match(r"part-\d+-.*c\d{3}\.", path.name) is not None


def _split_glob(path: Path) -> tuple[Path, tuple[str, ...]]:
    """Splits a path before its first component with a wildcard. An existing path is not split."""
    if path.exists():
        return path, ()
    fixed = list(itertools.takewhile(lambda name: not WILDCARD.search(name), path.parts))
    return Path(*fixed), path.parts[len(fixed) :]


def table_stem(path: Path) -> str:
    """The table's name: `votes` for votes.csv.gz, votes/, votes/part-*.parquet or votes_*.csv."""
    folder, pattern = _split_glob(path)
    name = WILDCARD.split(pattern[0])[0].rstrip("-_.") if pattern else ""
    if not name or name.startswith("part-") or name == "part" or "=" in name:
        name = (folder.resolve() if folder.name in ("", "..") else folder).name
    named = Path(name)
    return Path(named.stem).stem if compression_of(named) else named.stem


def _is_hidden(name: str) -> bool:
    """Whether Spark would skip this name, as it does _SUCCESS, _temporary and checksum files."""
    return name[0] == "." or (name[0] == "_" and "=" not in name) or name.endswith("._COPYING_")


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for child in path.iterdir():
            if not _is_hidden(child.name):
                yield from _files_in(child)
    elif path.is_file():
        yield path
    else:
        raise UsageError(f"{path} is not a regular file")


def _refuse_logged_tables(path: Path, files: list[Path]) -> None:
    folders = {
        folder for each in {file.parent for file in files} for folder in _folder_and_parents(each)
    }
    for folder, (log, kind) in itertools.product(folders, TABLE_LOGS.items()):
        if any(folder.glob(log)):
            raise UsageError(
                f"{path}: {folder} is {kind}, whose files may hold rows that are no longer in "
                "it; export it as plain Parquet, or use --profile-query and --counts"
            )


def _folder_and_parents(folder: Path) -> list[Path]:
    return [folder.resolve(), *folder.resolve().parents]


def _partition_values(folders: tuple[str, ...]) -> dict[str, str | None]:
    """The column values in key=value folder names, as Hive and Spark write them."""
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(k): None if v == NULL_PARTITION else unquote(v) for k, v in pairs}


def find_parts(path: Path) -> list[Part]:
    """The table's files in order of path. Refuses files whose folders are laid out differently."""
    if path.is_file():
        return [Part(path, {})]
    root, pattern = _split_glob(path)
    if pattern:
        # Path.glob would not follow links to folders.
        found = glob.glob(os.sep.join(pattern), root_dir=root, recursive=True)  # noqa: PTH118, PTH207
        matches = [root / name for name in found if not any(map(_is_hidden, Path(name).parts))]
    elif path.exists():
        matches = [path]
    else:
        raise UsageError(f"{path}: no such file")
    files = sorted({file for match in matches for file in _files_in(match)})
    if not files:
        raise UsageError(f"{path}: no data files are there")
    _refuse_logged_tables(path, files)
    parts = [Part(file, _partition_values(file.relative_to(root).parts[:-1])) for file in files]
    for first, second in itertools.pairwise(parts):
        depths_differ = not pattern and len(first.path.parts) != len(second.path.parts)
        if depths_differ or first.partition.keys() != second.partition.keys():
            raise UsageError(
                f"{first.path} and {second.path} are not in like folders, so they may not be "
                "one table; name the table's files with a glob"
            )
    return parts
