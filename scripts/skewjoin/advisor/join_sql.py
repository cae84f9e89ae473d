"""Writes the user's join as SQL, and the conditions and sub-joins that the rewrites combine."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from skewjoin.advisor import layout
from skewjoin.advisor.dialects import DIALECTS
from skewjoin.advisor.inputs import Side
from skewjoin.advisor.layout import bracketed, listed, select
from skewjoin.advisor.spreading import KEPT_SIDES, PopularKey, Spreading
from skewjoin.pairs import LEFT_ONLY_KINDS

ALIASES = ("l", "r")
OUTER = ("left", "right")  # each side's name, which is also the outer join that keeps it
MOST_LISTED = 1000  # Oracle's limit on the values in one IN list


def profile_query(table: Sequence[str], keys: Sequence[str], dialect: str) -> str:
    """The query that --profile-query prints, which counts a table's rows for each key."""
    columns = ", ".join(layout.identifier(key, dialect) for key in dict.fromkeys(keys))
    source, count = layout.qualified(table, dialect), DIALECTS[dialect].count
    return layout.finished(
        f"SELECT {columns}, {count} AS row_count\nFROM {source}\nGROUP BY {columns}"
    )


def union(branches: Sequence[str]) -> str:
    return "\nUNION ALL\n".join(branches)


class JoinSql:
    """Writes the pieces of SQL for one join in one dialect. The sides' aliases are l and r."""

    def __init__(
        self,
        sides: Sequence[Side],
        names: Sequence[Sequence[str]],
        stems: Mapping[Path, str],
        how: str,
        dialect: str,
        hashed: int | None,
    ) -> None:
        """`hashed` is the side, if any, that is small enough for the dialect's `hash_hint`."""
        self.sides, self.how, self.engine, self.dialect = sides, how, dialect, DIALECTS[dialect]
        self.hash_hint = None
        if hashed is not None and self.dialect.hash_hint:
            self.hash_hint = self.dialect.hash_hint.format(small=ALIASES[hashed])
        self.tables = [layout.qualified(name, dialect) for name in names]
        self.keys = [list(map(self.identifier, side.keys)) for side in sides]
        self.kept = KEPT_SIDES.get(how, ())
        self.left_only = how in LEFT_ONLY_KINDS
        self._named_queries = [
            named
            for side, name in zip(sides, names, strict=True)
            if side.query
            for named in side.query.as_named_queries(name[0], stems, dialect)
        ]
        columns = (side.schema.names if side.schema else side.keys for side in sides)
        taken = [name.casefold() for name in itertools.chain(*columns)]
        prefixes = (f"sj{number or ''}_" for number in itertools.count())
        # Columns that a rewrite adds get a prefix that none of the user's columns has.
        self.prefix = next(p for p in prefixes if not any(name.startswith(p) for name in taken))

    def identifier(self, name: str) -> str:
        return layout.identifier(name, self.engine)

    def statement(self, body: str) -> str:
        """The finished statement: `body`, after a WITH that defines any side that is a SELECT."""
        named = []
        for name, columns, text in self._named_queries:
            head = self.identifier(name)
            if columns:
                head += f" {bracketed(listed(map(self.identifier, columns)))}"
            named.append(f"{head} {self.dialect.named_query} (\n{layout.verbatim(text)}\n)")
        return layout.finished("WITH " + ",\n".join(named) + f"\n{body}" if named else body)

    # Conditions on a side's keys.

    def _columns(self, side: int, alias: str) -> list[str]:
        return [f"{alias}.{key}" if alias else key for key in self.keys[side]]

    def equal(self, left: str, right: str) -> str:
        """The join condition, given the aliases of the left and right sides."""
        pairs = zip(self._columns(0, left), self._columns(1, right), strict=True)
        return " AND ".join(f"{a} = {b}" for a, b in pairs)

    def is_null(self, side: int, alias: str = "") -> str:
        return " OR ".join(f"{column} IS NULL" for column in self._columns(side, alias))

    def is_among(self, side: int, keys: Sequence[PopularKey], alias: str = "") -> str:
        """The condition that the side's key is one of `keys`."""
        columns = self._columns(side, alias)
        if len(columns) > 1:
            pairs = (zip(columns, key.literals, strict=True) for key in keys)
            terms = [f"({' AND '.join(f'{c} = {v}' for c, v in each)})" for each in pairs]
        else:
            lists = (keys[at : at + MOST_LISTED] for at in range(0, len(keys), MOST_LISTED))
            terms = [
                f"{columns[0]} IN {bracketed(listed(k.literals[0] for k in each))}"
                for each in lists
            ]
        return terms[0] if len(terms) == 1 else bracketed(listed(terms, " OR"))

    def is_other(self, side: int, keys: Sequence[PopularKey], alias: str = "") -> str:
        """The condition that the side's key is neither NULL nor one of `keys`."""
        columns = self._columns(side, alias)
        # NOT (k IN ...) already rejects the NULLs of a single key column.
        terms = (
            [f"{column} IS NOT NULL" for column in columns] if len(columns) > 1 or not keys else []
        )
        if keys:
            terms.append(f"NOT {self.is_among(side, keys, alias)}")
        return " AND ".join(terms)

    # Tables and joins.

    def rows(self, side: int, condition: str, distinct: bool = False) -> str:
        """A FROM item for the side's rows that meet `condition`, or only their distinct keys."""
        columns = f"DISTINCT {', '.join(dict.fromkeys(self.keys[side]))}" if distinct else "*"
        if not (condition or distinct):
            return self.tables[side]
        return bracketed(select(columns, self.tables[side], condition))

    def join(
        self,
        sources: Sequence[str],
        how: str,
        *,
        small: int | None = None,
        hint: str | None = None,
        columns: str | None = None,
        also: str = "",
        condition: str = "",
    ) -> str:
        """A SELECT that joins two FROM items on the keys.

        `small` is a side to broadcast, whose hint replaces `hint`. `also` is appended to the join
        condition. `condition` is a WHERE clause, which semi, anti and NOT IN joins ignore.
        """
        on = self.equal(*ALIASES) + also
        left, right = f"{sources[0]} l", f"{sources[1]} r"
        if how in LEFT_ONLY_KINDS:
            outer_hint, inner_hint = (None, hint) if small is None else self.dialect.exists_hints
            exists = f"EXISTS {bracketed(select('1', right, on, inner_hint))}"
            test = exists if how == "semi" else f"NOT {exists}"
            if how == "not_in":
                test += f"\n{self._not_in_rule()}"
            return select(columns or "l.*", left, test, outer_hint)
        if small is not None and self.dialect.hint:
            hint = self.dialect.hint.format(small=ALIASES[small], large=ALIASES[1 - small])
        joined = f"{left}\n{how.upper()} JOIN {right}\n  ON {on}"
        return select(columns or "l.*, r.*", joined, condition, hint)

    def _not_in_rule(self) -> str:
        """What NOT IN adds to NOT EXISTS: unless the right side is empty, no key may be NULL.

        That applies to the left row's own key, and to every key of the right side.
        """
        right = f"SELECT 1 FROM {self.tables[1]} n"
        return (
            f"AND (NOT EXISTS ({right}) OR l.{self.keys[0][0]} IS NOT NULL\n"
            f"  AND NOT EXISTS ({right} WHERE {self.is_null(1, 'n')}))"
        )

    def plain(self) -> str:
        """The join as the user would write it, with no rewrite."""
        if self.how != "not_in":
            return self.join(self.tables, self.how)
        listing = select(f"r.{self.keys[1][0]}", f"{self.tables[1]} r")
        return select("l.*", f"{self.tables[0]} l", f"l.{self.keys[0][0]} NOT IN ({listing})")

    def unmatched_partners(self, spreading: Spreading) -> list[str]:
        """UNION ALL branches for kept rows that were replicated but have no partner at all.

        One replica cannot tell whether the others found a partner, so the main join must not pad
        it. These branches find such rows with NOT EXISTS, and pad them by an outer join to an empty
        table, which needs no column names.
        """
        branches = []
        for side in self.kept:
            if keys := spreading.popular[1 - side]:
                present = self.rows(1 - side, self.is_among(1 - side, keys), distinct=True)
                match = self.equal("p", "t") if side == 1 else self.equal("t", "p")
                absent = f"NOT EXISTS {bracketed(select('1', f'{present} p', match))}"
                unmatched = select(
                    "*", f"{self.tables[side]} t", f"{self.is_among(side, keys, 't')} AND {absent}"
                )
                sources = [bracketed(unmatched), self.rows(1 - side, "1 = 0")]
                branches.append(
                    f"-- The {OUTER[side]} rows of those keys, should they have no match.\n"
                    + self.join(sources[::-1] if side == 1 else sources, OUTER[side])
                )
        return branches
