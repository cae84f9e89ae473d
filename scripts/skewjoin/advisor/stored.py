"""Opens a file, a folder or a glob with the reader for its format: Parquet or text."""

from collections.abc import Sequence
from pathlib import Path

from skewjoin.advisor.parquet_files import ParquetFiles, is_parquet
from skewjoin.advisor.parts import find_parts
from skewjoin.advisor.text_files import Reading, TextFiles

Files = ParquetFiles | TextFiles


def open_files(path: Path, keys: Sequence[str], reading: Reading) -> tuple[Files, int]:
    """Returns the reader, and the files' total size in bytes."""
    parts = find_parts(path)
    size = sum(part.path.stat().st_size for part in parts)
    if any(is_parquet(part.path) for part in parts):
        return ParquetFiles(path, parts), size
    return TextFiles(path, parts, keys, reading), size
