"""Formats an `Advice` as text for the terminal, or as an HTML report."""

from pathlib import Path

from skewjoin.advisor.advice import Advice
from skewjoin.advisor.engines import OWN_STRATEGIES, TITLES
from skewjoin.advisor.ranking import REMEDIES, WORTHWHILE
from skewjoin.errors import printable, printable_lines
from skewjoin.report.grid import Grid


def printable_sql(sql: str) -> str:
    """The statement with a semicolon, and with control characters escaped for the terminal.

    Key literals hold none, but identifiers may, since most engines have no escapes for those.
    """
    shown = printable_lines(sql)
    note = "-- Control characters in names are shown as escapes; --json has them as they are.\n"
    return f"{shown};" if shown == sql else f"{note}{shown};"


def _title(advice: Advice) -> str:
    return printable(
        f"{advice.tables[0]} {advice.how} join {advice.tables[1]} at DOP {advice.dop}: "
        f"{advice.output_rows:,} rows"
    )


def _sides_grid(advice: Advice) -> Grid:
    rows = zip(advice.tables, advice.rows, advice.null_rows, advice.distinct_keys, strict=True)
    return Grid(
        "",
        ["table", "rows", "NULL keys", "distinct keys"],
        [
            [printable(name), f"{n:,}", f"{nulls:,} ({nulls / max(n, 1):.1%})", f"{distinct:,}"]
            for name, n, nulls, distinct in rows
        ],
    )


def _diagnosis(advice: Advice) -> list[str]:
    found = [f"{text}." for text in advice.findings.values()]
    if "product_join" in advice.findings:
        found.append(
            f"A merge on the placing columns makes {advice.placed_comparisons:,} comparisons; "
            "place or redistribute both tables by the whole key."
        )
    return found or ["No single cause of skew stands out."]


def _key_grids(advice: Advice) -> list[Grid]:
    rows = [
        [
            ", ".join(map(repr, key["key"]))[:60],
            *(f"{key[n]:,}" for n in ("left_rows", "right_rows", "output_rows")),
            f"{key['even_shares']:.2f}",
        ]
        for key in advice.keys
    ]
    header = ["heaviest keys", "left rows", "right rows", "output rows", "even shares"]
    return [Grid("", header, rows)] if rows else []


def _shown_strategies(advice: Advice) -> list[str]:
    """The strategies that have SQL, the engine's own and `adaptive`; with --measure, all."""
    return [
        name
        for name, figures in advice.strategies.items()
        if figures["in_sql"]
        or "measured_seconds" in figures
        or name in ("adaptive", OWN_STRATEGIES.get(advice.dialect))
    ]


def _ranking_grid(advice: Advice) -> Grid:
    header = ["strategy", "overload", "copied rows", "in SQL"]
    caption = "Counted. Overload is the busiest worker's load over an even share; 1 is even."
    if advice.engines[advice.dialect].plan != "hash":
        caption += f" `naive` is plain hashing, which is not {TITLES[advice.dialect]}'s plan here."
    if measured := "measured_seconds" in advice.strategies["naive"]:
        header.append("measured ms")
        caption += (
            " Times are of skewjoin on this machine's threads, however many workers they run."
        )
    rows = []
    for name in _shown_strategies(advice):
        figures = advice.strategies[name]
        row = [
            name,
            f"{figures['overload']:.2f}",
            f"{figures['replicated_rows']:,}",
            "yes" if figures["in_sql"] else "no",
        ]
        if measured:
            seconds = figures["measured_seconds"]
            row.append("too large" if seconds is None else f"{seconds * 1e3:.1f}")
        rows.append(row)
    return Grid(caption, header, rows)


def _verdict(advice: Advice) -> list[str]:
    handling, name = advice.engines[advice.dialect], advice.recommended
    lines = [f"Recommended: {name}, that is, {REMEDIES[name]}, since {advice.reason}."]
    if not handling.fires and advice.strategies["naive"]["overload"] > WORTHWHILE:
        lines.insert(0, f"{TITLES[advice.dialect]} would not mend this itself: {handling.reason}.")
    if advice.strategy != name:
        lines.append(f"The SQL is that of {advice.strategy}, as asked.")
    return lines


def as_text(advice: Advice) -> str:
    parts = [
        _title(advice),
        _sides_grid(advice).as_text(),
        "\n- ".join(["Diagnosis", *_diagnosis(advice)]),
    ]
    parts += [grid.as_text() for grid in (*_key_grids(advice), _ranking_grid(advice))]
    return "\n\n".join([*parts, "\n".join(_verdict(advice)), printable_sql(advice.sql)])


def write_report(advice: Advice, folder: Path) -> Path:
    # Imported late: the plotting library takes longer to load than a small join takes to analyse.
    from skewjoin.report.page import Section, picture, write_page
    from skewjoin.report.workers import forecast_loads

    even_share = (sum(advice.rows) + advice.output_rows) / advice.dop
    loads = {name: advice.loads[name] for name in _shown_strategies(advice)}
    sections = [
        Section("Diagnosis", _diagnosis(advice), tables=[_sides_grid(advice), *_key_grids(advice)]),
        Section(
            "Strategies",
            pictures=[picture(forecast_loads(loads, even_share), folder, "loads")],
            tables=[_ranking_grid(advice)],
        ),
        Section(f"On {TITLES[advice.dialect]}", _verdict(advice), code=advice.sql),
    ]
    return write_page(folder, _title(advice), sections)
