"""Finds the columns that act as keys in a user's SELECT.

A text column that acts as a key must not get a type that merges two values, such as 1.1 and 1.10.
"""

from collections.abc import Iterable
from typing import Any

from sqlglot import exp

from skewjoin.advisor.columns import folded


def _column_names(nodes: Iterable[Any]) -> set[str]:
    """The folded names of all the columns within these syntax nodes."""
    return {folded(column.name) for node in nodes for column in node.find_all(exp.Column)}


def _compared_columns(tree: Any) -> set[str]:
    """The columns that the SELECT itself joins, groups or removes duplicates on."""
    pairs = (
        e for e in tree.find_all(exp.EQ) if _column_names([e.left]) and _column_names([e.right])
    )
    subqueries = (each for each in tree.find_all(exp.In) if each.args.get("query"))
    # DISTINCT compares every selected column. A set operation lines columns up by position, not by
    # name, so any of its columns may become the key.
    branches = (
        each
        for select in tree.find_all(exp.Select)
        if select.find_ancestor(exp.SetOperation) or select.args.get("distinct")
        for each in select.selects
    )
    using = {folded(n.name) for j in tree.find_all(exp.Join) for n in j.args.get("using") or ()}
    return using | _column_names([*pairs, *subqueries, *branches, *tree.find_all(exp.Group)])


def key_columns(tree: Any, keys: Iterable[str]) -> set[str]:
    """The folded names of `keys`, of the SELECT's own keys, and of the columns that they alias."""
    names = _compared_columns(tree) | set(map(folded, keys))
    while True:
        aliases = (alias for alias in tree.find_all(exp.Alias) if folded(alias.alias) in names)
        more = _column_names(aliases) - names
        if not more:
            return names
        names |= more
