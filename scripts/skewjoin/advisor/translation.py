"""Translates a SELECT from DuckDB's SQL into WITH queries in another engine's SQL."""

import contextlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp, transforms
from sqlglot.optimizer.qualify import qualify

from skewjoin.errors import UsageError


class NamedQuery(NamedTuple):
    """One entry of a WITH clause."""

    name: str
    columns: Sequence[str]  # empty where the SELECT's own names will do
    text: str


def with_stars_expanded(tree: Any, tables: Mapping[str, Sequence[str]]) -> Any:
    """Spells out * and the join conditions in a SELECT whose joins have USING or NATURAL.

    After such a join, other engines' * puts the shared columns first, but DuckDB's leaves them in
    place. `tables` gives each table's column names.
    """

    def has_shared_columns(select: Any) -> bool:
        joins = select.args.get("joins") or ()
        shared = [each for each in joins if each.args.get("using") or each.method == "NATURAL"]
        has_star = any(isinstance(each, exp.Star) for each in select.selects)
        # sqlglot can turn a semi or anti join into EXISTS only if it has an ON.
        return any(has_star or each.kind in ("SEMI", "ANTI") for each in shared)

    if not any(map(has_shared_columns, tree.find_all(exp.Select))):
        return tree
    schema: Any = {
        name: dict.fromkeys(filter(None, names), "UNKNOWN") for name, names in tables.items()
    }
    with contextlib.suppress(sqlglot.errors.SqlglotError):
        expanded = qualify(tree.copy(), dialect="duckdb", schema=schema, quote_identifiers=False)
        is_natural = any(each.method == "NATURAL" for each in expanded.find_all(exp.Join))
        if not is_natural and not any(each.is_star for each in expanded.find_all(exp.Select)):
            return _with_table_names(expanded, tables)
    raise UsageError("the SELECT has * after USING or NATURAL; list its columns instead")


def _with_table_names(tree: Any, names: Iterable[str]) -> Any:
    """Restores the letter case of table names, which sqlglot's `qualify` has lowered."""
    spelled = {name.lower(): name for name in names}
    for table in tree.find_all(exp.Table):
        table.this.set("this", spelled.get(table.name, table.name))
    return tree


def _expand_group_by_all(tree: Any) -> None:
    """Replaces GROUP BY ALL, which only DuckDB and Spark have, with a list of expressions."""
    for group in tree.find_all(exp.Group):
        if group.args.get("all") and not group.expressions:
            plain = (each.unalias() for each in group.parent.selects if not each.find(exp.AggFunc))
            group.replace(exp.Group(expressions=[e.copy() for e in plain if e.find(exp.Column)]))


def _name_subqueries(tree: Any) -> None:
    """Teradata, and PostgreSQL before 16, need a name for each subquery in a FROM."""
    taken = {each.name.casefold() for each in tree.find_all(exp.Identifier)}
    names = (name for n in itertools.count(1) if (name := f"subquery_{n}") not in taken)
    for subquery in tree.find_all(exp.Subquery):
        in_from = isinstance(subquery.parent, exp.From | exp.Join) and subquery.arg_key == "this"
        if in_from and isinstance(subquery.this, exp.Query) and not subquery.alias:
            subquery.set("alias", exp.TableAlias(this=exp.to_identifier(next(names))))


def _drop_needless_order_by(tree: Any) -> None:
    """Removes ORDER BY, which a join ignores and Teradata refuses in a WITH query.

    Every ORDER BY stays if anything in the SELECT, such as a LIMIT, may depend on the order.
    """
    if not tree.find(exp.Limit, exp.Offset, exp.Distinct, exp.Window, exp.AggFunc):
        for query in tree.find_all(exp.Select, exp.SetOperation):
            query.set("order", None)


def translate(tree: Any, name: str, columns: Sequence[str], dialect: str) -> list[NamedQuery]:
    """The SELECT's own WITH queries, followed by the SELECT itself under `name`.

    The list is flat because Oracle and Teradata do not allow one WITH inside another.
    """

    def refusal(cause: object) -> UsageError:
        return UsageError(f"the SELECT cannot be written for {dialect}: {cause}")

    if any(each.recursive for each in tree.find_all(exp.With)):
        raise refusal("it is recursive")
    if dialect == "teradata" and tree.find(exp.Limit):
        raise refusal("a WITH query cannot have a LIMIT there")
    if dialect not in ("duckdb", "spark"):
        _expand_group_by_all(tree)
    _name_subqueries(tree)
    _drop_needless_order_by(tree)
    tree = transforms.move_ctes_to_top_level(tree)
    queries = [(cte.alias, cte.alias_column_names, cte.this) for cte in tree.ctes]
    if len({alias for alias, _, _ in queries}) < len(queries):
        raise refusal("two of its WITH queries have one name")
    if tree.ctes:
        tree.ctes[0].parent.pop()
    options = {"identify": True, "pretty": True, "unsupported_level": sqlglot.ErrorLevel.RAISE}
    try:
        return [
            NamedQuery(alias, names, select.sql(dialect, **options))
            for alias, names, select in (*queries, (name, columns, tree))
        ]
    except sqlglot.errors.UnsupportedError as error:
        raise refusal(error) from error
