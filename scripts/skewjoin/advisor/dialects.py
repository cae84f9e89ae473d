"""Turning the rewrites, which are composed in DuckDB's SQL, into each engine's."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp

# A placeholder for a number that differs between rows, and the alias of any table to broadcast.
ROW_NUMBER = "SJ_ROW()"
SMALL = "small"


@dataclass(frozen=True)
class Dialect:
    row_number: str
    hint: str | None = None
    can_exclude: bool = False  # columns from a star
    one_row: str | None = None  # where constants are selected from
    from_hex: str = "UNHEX('{}')"


DIALECTS = {
    "duckdb": Dialect("ROW_NUMBER() OVER ()", can_exclude=True),
    "spark": Dialect("MONOTONICALLY_INCREASING_ID()", f"BROADCAST({SMALL})", can_exclude=True),
    "oracle": Dialect(
        "ROWNUM",
        f"PQ_DISTRIBUTE({SMALL} NONE BROADCAST)",
        one_row="dual",
        from_hex="HEXTORAW('{}')",
    ),
    "teradata": Dialect(
        "RANDOM(0, 2147483646)", one_row="(SELECT 1 AS x) AS one_row", from_hex="'{}'XB"
    ),
    "postgres": Dialect("ROW_NUMBER() OVER ()", from_hex="DECODE('{}', 'hex')"),
}

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class Composer:
    """Users' values go in as placeholders, and are filled in only after parsing."""

    def __init__(self, dialect: str) -> None:
        self.name, self.dialect = dialect, DIALECTS[dialect]
        self._values: list[Any] = []

    def identifier(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql("duckdb")

    def table(self, name: Sequence[str]) -> str:
        return ".".join(map(self.identifier, name))

    def literal(self, value: Any) -> str:
        self._values.append(value)
        return f"SJ_VALUE({len(self._values) - 1})"

    def numbers(self, column: str, values: list[int]) -> str:
        source = f" FROM {self.dialect.one_row}" if self.dialect.one_row else ""
        if source:
            return " UNION ALL ".join(f"SELECT {value} AS {column}{source}" for value in values)
        return f"SELECT {column} FROM (VALUES {', '.join(f'({v})' for v in values)}) AS t({column})"

    def _constant(self, value: Any) -> Any:
        if isinstance(value, float):
            return exp.cast(
                exp.Literal.string(
                    repr(value)
                    if math.isfinite(value)
                    else {"nan": "NaN", "inf": "Infinity"}.get(repr(value), "-Infinity")
                ),
                "DOUBLE",
            )
        if isinstance(value, bytes):
            return exp.var(self.dialect.from_hex.format(value.hex()))
        try:
            return exp.convert(value)
        except ValueError:
            return exp.Literal.string(str(value))

    def _fill(self, node: Any) -> Any:
        if isinstance(node, exp.Anonymous) and node.name == "SJ_VALUE":
            return self._constant(self._values[int(node.expressions[0].name)])
        if isinstance(node, exp.Anonymous) and node.name == "SJ_ROW":
            return exp.var(self.dialect.row_number)
        return node

    def finish(self, query: str) -> str:
        tree = sqlglot.parse_one(query, read="duckdb").transform(self._fill)
        for alias in list(tree.find_all(exp.TableAlias)) if self.dialect.hint else ():
            if alias.name == SMALL and (select := alias.find_ancestor(exp.Select)):
                select.set("hint", exp.Hint(expressions=[exp.var(self.dialect.hint)]))
        return str(tree.sql(self.name, pretty=True, max_text_width=100))
