"""Adapters that prepare each table library's key columns for export to Arrow.

A plain export may be slow, or may change which keys are equal. Each adapter's `select_keys` takes a
table and the distinct names of its key columns, and returns a table that exports those faithfully.
This file holds what the adapters share.
"""

from collections.abc import Hashable, Iterable
from functools import cache


@cache
def library_of(kind: type) -> str | None:
    """The name of the table library that defines this class or one of its bases, if any."""
    modules = {base.__module__.partition(".")[0].lstrip("_") for base in kind.__mro__}
    return min(modules & {"pandas", "polars", "duckdb", "pyarrow"}, default=None)


def name_of(label: Hashable) -> str:
    """The name in Arrow of a column's label, which in pandas need not be a string."""
    return label if isinstance(label, str) else str(label)


def short_label(label: Hashable) -> Hashable:
    """Strips the padding that pandas adds to a label in a MultiIndex: ("k", "") becomes "k"."""
    while isinstance(label, tuple) and len(label) > 1 and label[-1] == "":
        label = label[:-1]
    return label[0] if isinstance(label, tuple) and len(label) == 1 else label


def bad_type(name: str, kind: object, advice: str) -> TypeError:
    return TypeError(f'column "{name}" has a type that cannot be joined: {kind}; {advice}')


def bad_name(name: str, matches: int, labels: Iterable[Hashable]) -> ValueError:
    """The error for a name that matches no column, or several."""
    listed = ", ".join(f'"{name_of(label)}"' for label in labels)
    subject = "several columns are" if matches else "no column is"
    return ValueError(f'{subject} named "{name}"; the columns are {listed}')


def unrepeatable(
    source: str, cause: str, remedy: str = "read it once with pyarrow.table(relation)"
) -> ValueError:
    """The error for a query whose rows may change order, which makes row numbers meaningless."""
    return ValueError(
        f"this {source} may give its rows in another order next time, since {cause}, and row "
        f"numbers would then index nothing; {remedy}, and join that"
    )
