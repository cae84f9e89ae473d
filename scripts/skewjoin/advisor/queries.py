"""Runs a side that is a SELECT over the user's files, and translates it for the user's engine."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

from skewjoin.advisor.columns import folded
from skewjoin.advisor.lineage import key_columns
from skewjoin.advisor.stored import Files
from skewjoin.advisor.translation import NamedQuery, translate, with_stars_expanded
from skewjoin.errors import UsageError

OPENING = re.compile(r"(\s|\(|--.*\n|/\*(?s:.)*?\*/)*(select|with|from)\s", re.IGNORECASE)
READERS = {"read_parquet", "read_csv", "read_csv_auto", "parquet_scan"}
# Items of a select list whose column names do not depend on the engine.
NAMED = exp.Alias, exp.Column, exp.Star
# Constructs that may give other rows or values on a second run. A window can, where rows tie.
UNREPEATABLE = (
    *(exp.Limit, exp.Offset, exp.TableSample, exp.Window),
    *(exp.Rand, exp.Uuid, exp.AnyValue, exp.First, exp.Last),
)

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def is_query(source: object) -> bool:
    """Whether `source` is a string that starts like a SELECT and is not an existing path."""
    # Unlike os.path.exists, Path.exists raises on a text that is too long to be a file's name.
    return isinstance(source, str) and bool(OPENING.match(source)) and not os.path.exists(source)  # noqa: PTH110


def _path_of(table: Any) -> Path:
    """The path in a FROM item written as 'votes.csv', votes.csv or read_csv('votes.csv')."""
    if isinstance(table.this, exp.Identifier):
        return Path(".".join(part.name for part in table.parts)).expanduser()
    call = table.this
    name = call.name if isinstance(call, exp.Anonymous) else call.sql_name()
    arguments = list(call.iter_expressions())
    if name.lower() not in READERS or len(arguments) != 1 or not arguments[0].is_string:
        raise UsageError(
            f"the SELECT reads {call.sql('duckdb')}; name a file, folder or glob instead, as in "
            "FROM 'votes.parquet'"
        )
    return Path(arguments[0].name).expanduser()


def _rename(table: Any, name: str, alias: str) -> None:
    """Points a table node at `name`, and gives it `alias` unless it already has one."""
    table.set("alias", table.args.get("alias") or exp.TableAlias(this=exp.to_identifier(alias)))
    for part, value in (("this", exp.to_identifier(name)), ("db", None), ("catalog", None)):
        table.set(part, value)


class Query:
    """A user's SELECT in DuckDB's SQL. The advisor's readers open its files; DuckDB may not."""

    def __init__(self, text: str) -> None:
        try:
            statements = [each for each in sqlglot.parse(text, read="duckdb") if each]
        except sqlglot.errors.SqlglotError as error:
            raise UsageError(f"cannot parse the SELECT: {str(error).splitlines()[0]}") from error
        self._tree: Any = statements[0]
        if len(statements) > 1 or not isinstance(self._tree, exp.Query):
            raise UsageError("a side must be a single SELECT")
        # In a query that starts with FROM, sqlglot attaches the joins to the table node. Writing
        # the query out as SELECT * and parsing it again gives the usual tree.
        self._tree = sqlglot.parse_one(self._tree.unnest().sql("duckdb"), read="duckdb")
        self.paths = list(dict.fromkeys(map(_path_of, self._file_nodes(self._tree))))
        self.has_join = self._tree.find(exp.Join) is not None
        self.names = {each.name for each in self._tree.find_all(exp.Identifier)}
        # `relation` fills in these column names. The result's are kept only if the WITH query must
        # list them, because the SELECT leaves some unnamed, repeated or in another letter case.
        self._file_columns: list[str] = []
        self._columns_by_table: dict[str, list[str]] = {}
        self._result_columns: list[str] = []

    @property
    def is_repeatable(self) -> bool:
        """Whether the SELECT has none of the constructs that may change its rows between runs."""
        distinct_on = any(each.args.get("on") for each in self._tree.find_all(exp.Distinct))
        return not (distinct_on or self._tree.find(*UNREPEATABLE))

    @property
    def is_scan(self) -> bool:
        """Whether it only picks rows and columns of one table, whose statistics then apply."""
        tree = self._tree
        return (
            len(list(tree.find_all(exp.Query))) == 1
            and not tree.find(exp.Join, exp.Group, exp.Distinct, exp.Limit)
            and all(isinstance(each.unalias(), exp.Column | exp.Star) for each in tree.selects)
        )

    @staticmethod
    def _file_nodes(tree: Any) -> list[Any]:
        """The table nodes that name files, rather than the SELECT's own WITH queries."""
        cte_names = {folded(cte.alias) for cte in tree.find_all(exp.CTE)}
        return [t for t in tree.find_all(exp.Table) if t.db or folded(t.name) not in cte_names]

    def _with_tables(
        self, tables: Mapping[Path, str], aliases: Mapping[Path, str], prefix: str
    ) -> Any:
        """A copy of the syntax tree that reads `tables` in place of the files.

        The SELECT's own WITH queries get `prefix`, so that their names hide none of those tables.
        """
        tree = self._tree.copy()
        files = self._file_nodes(tree)
        for table in list(tree.find_all(exp.Table)):
            if any(table is file for file in files):
                path = _path_of(table)
                _rename(table, tables[path], aliases[path])
            else:
                _rename(table, prefix + folded(table.name), table.name)
        for cte in tree.find_all(exp.CTE):
            cte.args["alias"].set("this", exp.to_identifier(prefix + folded(cte.alias)))
        return tree

    def relation(
        self,
        database: duckdb.DuckDBPyConnection,
        files: Mapping[Path, Files],
        stems: Mapping[Path, str],
        keys: Sequence[str],
    ) -> tuple[duckdb.DuckDBPyRelation, list[str]]:
        """Returns the SELECT as a relation over `files`, and its column names.

        Those names may repeat, whereas the relation's own have been made unique by DuckDB.
        """
        tables = {path: f"file_{number}" for number, path in enumerate(files)}
        key_names = key_columns(self._tree, keys)
        for path, each in files.items():
            self._file_columns += each.schema.names
            used = [n for n in each.schema.names if folded(n) in map(folded, self.names)]
            database.register(tables[path], each.whole(used, key_names))
            self._columns_by_table[stems[path]] = each.schema.names
        database.execute("SET enable_external_access = false; SET TimeZone = 'UTC'")
        tree = self._with_tables(tables, stems, "with_")
        column_names = database.sql(tree.sql("duckdb")).columns
        relation = database.sql(f"FROM ({tree.sql('duckdb')})")
        all_named = all(isinstance(each, NAMED) for each in tree.selects)
        respelled = list(map(self._consistent_case, column_names)) != column_names
        if not all_named or respelled or len(set(map(folded, column_names))) < len(column_names):
            self._result_columns = relation.columns
        return relation, column_names

    def _consistent_case(self, name: str) -> str:
        """The name in the letter case of the file's column, or else of one spelling in the SELECT.

        DuckDB ignores the case of names, but other engines do not once the names are quoted.
        """
        alike = [
            each
            for each in (*self._file_columns, *sorted(self.names))
            if folded(each) == folded(name)
        ]
        return name if name in self._file_columns or not alike else alike[0]

    def as_named_queries(
        self, name: str, stems: Mapping[Path, str], dialect: str
    ) -> list[NamedQuery]:
        """The SELECT as WITH queries in `dialect`, of which the last is called `name`.

        `relation` must have been called first, to learn the column names.
        """
        tree = self._with_tables(stems, stems, f"{name}_")
        tree = with_stars_expanded(tree, self._columns_by_table)
        for identifier in tree.find_all(exp.Identifier):
            if not isinstance(identifier.parent, exp.Table):
                identifier.set("this", self._consistent_case(identifier.name))
        return translate(tree, name, self._result_columns, dialect)
