"""Opens the in-memory DuckDB database that parses text files and runs a user's SELECT."""

import duckdb

BATCH_ROWS = 1 << 20


def connect() -> duckdb.DuckDBPyConnection:
    """A connection that downloads no extension, never spills to disk and draws no progress bar."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    return database
