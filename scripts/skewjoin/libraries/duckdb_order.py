"""Tells from a DuckDB relation's plan whether every run gives the same rows in the same order."""

import json
import re
from collections.abc import Iterator
from typing import Any

import duckdb

Relation = duckdb.DuckDBPyRelation

# Operators that give their rows in the same order each time, however many threads run them.
IN_ORDER = {
    *("SEQ_SCAN", "PARQUET_SCAN", "PANDAS_SCAN", "ARROW_SCAN", "PYTHON_ARROW_SCAN"),
    *("COLUMN_DATA_SCAN", "DUMMY_SCAN", "RANGE", "GENERATE_SERIES", "EMPTY_RESULT"),
    *("PROJECTION", "FILTER", "UNNEST", "UNION", "STREAMING_WINDOW"),
    *("LIMIT", "STREAMING_LIMIT", "LIMIT_PERCENT"),
}
FILE_READERS = "READ_"  # the prefix of READ_CSV, READ_PARQUET and the like
# Operators that may call a volatile function such as random().
COMPUTING = {"PROJECTION", "FILTER"}
FILTER_ON_CLOCK = re.compile(
    r"\bWHERE\b.*\b(now\(|(get_current|transaction|current_local)_?timestamp\(|"
    r"(current_|local)timestamp\b)",
    re.IGNORECASE | re.DOTALL,
)


def setting(relation: Relation, name: str) -> Any:
    """A setting of the relation's connection, which the relation does not expose.

    The setting is read by a query over the relation, limited to no rows.
    """
    return relation.limit(0).aggregate(f"count(*), current_setting('{name}')").fetchall()[0][1]


def _operators(plans: list[dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and details of every operator in the plan. A sampling scan is named SAMPLE."""
    for plan in plans:
        details = plan["extra_info"]
        yield "SAMPLE" if "Sample Method" in details else plan["name"].strip(), details
        yield from _operators(plan["children"])


class Plan:
    """The physical plan of a relation."""

    def __init__(self, relation: Relation) -> None:
        self._relation = relation
        # With explain_output = 'all', the physical plan is the last of three.
        text = relation.explain(format="json")
        self._operators = list(_operators(json.loads(text[text.rfind("\n[") + 1 :])))
        self._names = {name for name, _ in self._operators}
        self._filters = [
            details[part]
            for _, details in self._operators
            for part in ("Filters", "Expression")
            if part in details
        ]

    def _reads_clock(self) -> bool:
        """Whether a filter depends on the current time.

        The query's text shows now() even if its value is rounded, or if statistics have removed the
        filter. A view hides that text, so the query is also planned again, to see if a filter's
        constant changes.
        """
        if FILTER_ON_CLOCK.search(self._relation.sql_query()):
            return True
        return bool(self._filters) and self._filters != Plan(self._relation)._filters

    def disorder(self) -> str | None:
        """Why the next run may give other rows or another order; None if the plan is safe."""
        others = [name for name in self._names - IN_ORDER if not name.startswith(FILE_READERS)]
        if "HASH_JOIN" in others:
            return "its plan has HASH_JOIN, for a join, a long IN list, an OFFSET or a sample"
        if others:
            return f"its plan has {min(others)}"
        if self._reads_clock():
            return "its filter depends on the time"
        if not setting(self._relation, "preserve_insertion_order"):
            return "preserve_insertion_order is off"
        return None

    @property
    def parses_text(self) -> bool:
        """Whether the plan reads a file format other than Parquet, such as CSV.

        If such a reader ignores errors, it drops a row only when the faulty column is selected.
        """
        return any(name.startswith(FILE_READERS) for name in self._names - {"READ_PARQUET"})

    def needs_second_run(self, keys: Relation) -> bool:
        """Whether only running `keys` twice can show that it is repeatable.

        The plan does not show a call of random(), so computed keys or filters need the check. Nor
        does the plan show that a scanned Python object is itself a query. DuckDB knows the size of
        any real table, so an Arrow scan estimated at 0 or 1 rows needs the check too.
        """
        for name, details in self._operators:
            if name.endswith("ARROW_SCAN") and details.get("Estimated Cardinality") in ("0", "1"):
                return True
        return bool(self._names & COMPUTING and Plan(keys)._names & COMPUTING)
