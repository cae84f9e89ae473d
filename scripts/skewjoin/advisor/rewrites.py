"""Strategies as SQL. Each gives exactly the plain join's rows, whichever keys the tables hold: the
popular keys that were found affect only how the rows are spread."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skewjoin.advisor.dialects import ROW_NUMBER, SMALL, Composer
from skewjoin.advisor.profile import Key, Profile
from skewjoin.joins import LEFT_ONLY_KINDS

ALIASES = ("l", "r")
KEPT_SIDES = {"left": (0,), "right": (1,), "full": (0, 1), "anti": (0,), "not_in": (0,)}
NULL_SALTS = 10_000
# An engine hashes sub-keys to workers at random, so it needs many for each to come out even.
MOST_SALTS_PER_WORKER, MOST_SALTS = 64, 16**4
NULL, ORDINARY, POPULAR = 0, 1, (2, 3)


@dataclass(frozen=True)
class Schema:
    name: Sequence[str]  # a table's own, after those of any database and schema
    keys: Sequence[str]
    columns: Sequence[str] | None


def profile_query(table: Schema, dialect: str) -> str:
    sql = Composer(dialect)
    keys = ", ".join(map(sql.identifier, dict.fromkeys(table.keys)))
    return sql.finish(
        f"SELECT {keys}, COUNT(*) AS row_count FROM {sql.table(table.name)} GROUP BY {keys}"
    )


def _unused_prefix(tables: Sequence[Schema]) -> str:
    """For the rewrite's own tables and columns, which must not hide the user's."""
    names = [n.casefold() for t in tables for n in (*t.name, *t.keys, *(t.columns or ()))]
    prefixes = (f"sj{number or ''}_" for number in itertools.count())
    return next(each for each in prefixes if not any(name.startswith(each) for name in names))


class Rewriter:
    def __init__(self, tables: Sequence[Schema], how: str, profile: Profile, dialect: str) -> None:
        self.sql, self.schemas, self.how, self.profile = Composer(dialect), tables, how, profile
        self.tables = [self.sql.table(table.name) for table in tables]
        self.keys = [list(map(self.sql.identifier, table.keys)) for table in tables]
        self.kept = KEPT_SIDES.get(how, ())
        self.left_only = how in LEFT_ONLY_KINDS
        self.sj = _unused_prefix(tables)

    def expressible(self) -> list[str]:
        """The simplest first. No engine broadcasts a side whose own rows are kept or filtered."""
        small = self.profile.build
        can_project = self.sql.dialect.can_exclude or all(t.columns for t in self.schemas)
        return [
            "naive",
            *["broadcast"] * (small not in self.kept and not (self.left_only and small == 0)),
            *["remapped"] * bool(can_project),
            "split",
        ]

    def write(self, strategy: str) -> str:
        writers = {
            "naive": self._plain,
            "broadcast": self._broadcast,
            "remapped": self._remapped,
            "split": self._split,
        }
        return self.sql.finish(writers[strategy]())

    # Pieces that all rewrites share.

    def _on(self, aliases: Sequence[str]) -> str:
        return " AND ".join(
            f"{aliases[0]}.{a} = {aliases[1]}.{b}" for a, b in zip(*self.keys, strict=True)
        )

    def _join(
        self,
        sources: Sequence[str],
        how: str,
        small: int | None = None,
        columns: str | None = None,
        also: str = "",
    ) -> str:
        left, right = aliases = [SMALL if side == small else ALIASES[side] for side in (0, 1)]
        on = self._on(aliases) + also
        if how not in LEFT_ONLY_KINDS:
            return (
                f"SELECT {columns or f'{left}.*, {right}.*'} FROM {sources[0]} AS {left} {how} "
                f"JOIN {sources[1]} AS {right} ON {on}"
            )
        exists = (
            f"{'NOT ' * (how != 'semi')}EXISTS (SELECT 1 FROM {sources[1]} AS {right} WHERE {on})"
        )
        return (
            f"SELECT {columns or f'{left}.*'} FROM {sources[0]} AS {left} WHERE "
            f"{exists}{self._not_in_rule() * (how == 'not_in')}"
        )

    def _not_in_rule(self) -> str:
        """What NOT IN asks beyond NOT EXISTS."""
        right = f"SELECT 1 FROM {self.tables[1]} AS n"
        return (
            f" AND (NOT EXISTS ({right}) OR (l.{self.keys[0][0]} IS NOT NULL AND NOT EXISTS "
            f"({right} WHERE n.{self.keys[1][0]} IS NULL)))"
        )

    def _rows(self, side: int, condition: str) -> str:
        """Only the keys matter of a right side whose rows are not returned."""
        distinct = f"DISTINCT {', '.join(dict.fromkeys(self.keys[side]))}"
        return (
            f"(SELECT {distinct if side and self.left_only else '*'} FROM {self.tables[side]} "
            f"WHERE {condition})"
        )

    def _is_null(self, side: int) -> str:
        return " OR ".join(f"{key} IS NULL" for key in self.keys[side])

    def _is_among(self, side: int, keys: Sequence[Key]) -> str:
        columns = self.keys[side]
        if len(columns) == 1:
            # Oracle takes at most 1,000 values in a list.
            lists = (
                ", ".join(self.sql.literal(key.values[0]) for key in keys[at : at + 1000])
                for at in range(0, len(keys), 1000)
            )
            return " OR ".join(f"{columns[0]} IN ({values})" for values in lists)
        return " OR ".join(
            "("
            + " AND ".join(
                f"{c} = {self.sql.literal(v)}" for c, v in zip(columns, key.values, strict=True)
            )
            + ")"
            for key in keys
        )

    def _popular(self, strategy: str) -> list[list[tuple[Key, int]]]:
        """By the side that is spread: the keys, and over how many workers."""
        found: list[list[tuple[Key, int]]] = [[], []]
        for key, (side, ways) in zip(
            self.profile.keys, self.profile.forecasts[strategy].spreads, strict=True
        ):
            if ways and not (side and self.left_only):
                found[side].append((key, ways))
        return found

    def _class_of(self, side: int, popular: list[list[tuple[Key, int]]]) -> str:
        cases = [
            f"WHEN {self._is_among(side, [key for key, _ in keys])} THEN {POPULAR[spread]}"
            for spread, keys in enumerate(popular)
            if keys
        ]
        return f"CASE WHEN {self._is_null(side)} THEN {NULL} {' '.join(cases)} ELSE {ORDINARY} END"

    def _alone(self, side: int, source: str) -> str:
        """These rows, padded. Joining them to nothing does that without naming a column."""
        if self.left_only:
            return (
                f"SELECT l.* FROM {source} AS l WHERE 1 = "
                f"1{self._not_in_rule() * (self.how == 'not_in')}"
            )
        nothing = self._rows(1 - side, "1 = 0")
        return self._join([nothing, source] if side else [source, nothing], ("left", "right")[side])

    def _unmatched_partners(self, popular: list[list[tuple[Key, int]]]) -> Iterator[str]:
        """A copy cannot tell whether its row is unmatched everywhere, so such rows get a branch."""
        for side in self.kept:
            if popular[1 - side]:
                mine, theirs = (
                    f"{self._class_of(s, popular)} = {POPULAR[1 - side]}" for s in (side, 1 - side)
                )
                partners = (
                    f"(SELECT DISTINCT {', '.join(dict.fromkeys(self.keys[1 - side]))} FROM "
                    f"{self.tables[1 - side]} WHERE {theirs})"
                )
                absent = (
                    f"NOT EXISTS (SELECT 1 FROM {partners} AS p WHERE "
                    f"{self._on(('p', 'q') if side else ('q', 'p'))})"
                )
                yield self._alone(
                    side, f"(SELECT q.* FROM {self._rows(side, mine)} AS q WHERE {absent})"
                )

    # The strategies.

    def _plain(self) -> str:
        if self.how == "not_in":
            return (
                f"SELECT l.* FROM {self.tables[0]} AS l WHERE l.{self.keys[0][0]} NOT IN (SELECT "
                f"r.{self.keys[1][0]} FROM {self.tables[1]} AS r)"
            )
        return self._join(self.tables, self.how)

    def _broadcast(self) -> str:
        return self._join(self.tables, self.how, self.profile.build)

    def _split(self) -> str:
        popular = self._popular("split")

        def rows(kind: int) -> list[str]:
            return [
                self._rows(side, f"{self._class_of(side, popular)} = {kind}") for side in (0, 1)
            ]

        branches = [self._join(rows(ORDINARY), self.how)]
        for side in (side for side in (0, 1) if popular[side]):
            outer = ("left", "right")[side] if side in self.kept else "inner"
            branches.append(
                self._join(rows(POPULAR[side]), self.how if self.left_only else outer, 1 - side)
            )
        branches += [self._alone(side, self._rows(side, self._is_null(side))) for side in self.kept]
        return " UNION ALL ".join([*branches, *self._unmatched_partners(popular)])

    def _salts(self, key: Key, side: int, ways: int) -> int:
        """A power of two: as many as keep the copies to a tenth of the rows that they spread."""
        affordable = key.rows[side] // max(10 * (1 if self.left_only else key.rows[1 - side]), 1)
        wanted = min(max(min(ways * MOST_SALTS_PER_WORKER, affordable), ways), MOST_SALTS)
        return 1 << (wanted - 1).bit_length()

    def _salts_of(self, side: int, spread: int, popular: list[list[tuple[Key, int]]]) -> str:
        by_salts: dict[int, list[Key]] = {}
        for key, ways in popular[spread]:
            by_salts.setdefault(self._salts(key, spread, ways), []).append(key)
        # A key is classed first, so that it cannot count as popular on both sides.
        cases = [f"WHEN {self._class_of(side, popular)} <> {POPULAR[spread]} THEN 1"] * all(popular)
        cases += [
            f"WHEN {self._is_among(side, keys)} THEN {salts}" for salts, keys in by_salts.items()
        ]
        return f"CASE {' '.join(cases)} ELSE 1 END" if by_salts else "1"

    def _salt_table(self, popular: list[list[tuple[Key, int]]]) -> str:
        sizes = sorted(
            {1} | {self._salts(key, side, ways) for side in (0, 1) for key, ways in popular[side]}
        )
        places = range(max(-(-(sizes[-1] - 1).bit_length() // 4), 1))
        number = " + ".join(f"d{place}.digit * {16**place}" for place in places)
        digits = " ".join(f"CROSS JOIN {self.sj}digits AS d{place}" for place in places)
        return (
            f"WITH {self.sj}digits AS ({self.sql.numbers('digit', list(range(16)))}), "
            f"{self.sj}sizes AS "
            f"({self.sql.numbers(self.sj + 'copies', sizes)}), "
            f"{self.sj}salts AS (SELECT {self.sj}copies, {number} AS {self.sj}copy FROM "
            f"{self.sj}sizes {digits} WHERE "
            f"{number} < {self.sj}copies) "
        )

    def _salted(self, side: int, popular: list[list[tuple[Key, int]]]) -> str:
        """NULL keys get salts too: they still match nothing, but hash all over."""
        own = (
            f"CASE WHEN {self._is_null(side)} THEN {NULL_SALTS} ELSE "
            f"{self._salts_of(side, side, popular)} END"
        )
        source = self._rows(side, "1 = 1") if side and self.left_only else self.tables[side]
        if not popular[1 - side]:
            return (
                f"(SELECT t.*, {ROW_NUMBER} % {own} AS {self.sj}salt, 1 AS {self.sj}copies FROM "
                f"{source} AS t)"
            )
        return (
            f"(SELECT t.*, {ROW_NUMBER} % {own} + {SMALL}.{self.sj}copy AS {self.sj}salt, "
            f"{SMALL}.{self.sj}copies FROM {source} AS t "
            f"JOIN {self.sj}salts AS {SMALL} ON {SMALL}.{self.sj}copies = "
            f"{self._salts_of(side, 1 - side, popular)})"
        )

    def _projection(self, side: int) -> str:
        if columns := self.schemas[side].columns:
            return ", ".join(f"{ALIASES[side]}.{self.sql.identifier(column)}" for column in columns)
        return f"{ALIASES[side]}.* EXCLUDE ({self.sj}salt, {self.sj}copies)"

    def _remapped(self) -> str:
        popular = self._popular("remapped")
        columns = ", ".join(map(self._projection, (0,) if self.left_only else (0, 1)))
        query = self._join(
            [self._salted(side, popular) for side in (0, 1)],
            self.how,
            columns=columns,
            also=f" AND l.{self.sj}salt = r.{self.sj}salt",
        )
        lonely = [
            f"({ALIASES[1 - s]}.{self.sj}salt IS NOT NULL OR {ALIASES[s]}.{self.sj}copies = 1)"
            for s in self.kept
            if popular[1 - s]
        ]
        query += f" WHERE {' AND '.join(lonely)}" * bool(lonely)
        return self._salt_table(popular) * any(popular) + " UNION ALL ".join(
            [query, *self._unmatched_partners(popular)]
        )
