"""Advice as text, and as a page."""

from pathlib import Path

from skewjoin.advisor.advice import Advice
from skewjoin.report.grid import Grid

REMEDIES = {
    "naive": "do nothing",
    "broadcast": "just broadcast the smaller side",
    "remapped": "salt the popular keys and the NULLs",
    "split": "give the NULLs and the popular keys UNION ALL branches of their own",
}


def _title(advice: Advice) -> str:
    return (
        f"{advice.tables[0]} {advice.how} join {advice.tables[1]} at DOP {advice.dop}: "
        f"{advice.output_rows:,} rows"
    )


def _sides(advice: Advice) -> Grid:
    rows = zip(advice.tables, advice.rows, advice.null_rows, advice.distinct_keys, strict=True)
    return Grid(
        "",
        ["table", "rows", "NULL keys", "distinct keys"],
        [
            [name, f"{n:,}", f"{nulls:,} ({nulls / max(n, 1):.1%})", f"{distinct:,}"]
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


def _keys(advice: Advice) -> list[Grid]:
    rows = [
        [
            ", ".join(map(repr, key["key"]))[:60],
            *(f"{key[n]:,}" for n in ("left_rows", "right_rows", "output_rows")),
            f"{key['even_shares']:.2f}",
        ]
        for key in advice.keys
    ]
    return [
        Grid("", ["heaviest keys", "left rows", "right rows", "output rows", "even shares"], rows)
    ] * bool(rows)


def _ranking(advice: Advice) -> Grid:
    measured = "measured_seconds" in advice.strategies["naive"]
    rows = []
    for name, figures in advice.strategies.items():
        seconds = figures.get("measured_seconds")
        row = [
            name,
            f"{figures['overload']:.2f}",
            f"{figures['replicated_rows']:,}",
            "yes" if figures["in_sql"] else "no",
        ]
        rows.append(row + ["too large" if seconds is None else f"{seconds * 1e3:.1f}"] * measured)
    caption = "Counted. Overload is the busiest worker's load over an even share; 1 is even."
    caption += (
        " Times are of skewjoin on this machine's threads, however many workers they run."
        * measured
    )
    return Grid(
        caption,
        ["strategy", "overload", "copied rows", "in SQL"] + ["measured ms"] * measured,
        rows,
    )


def _engines(advice: Advice) -> list[str]:
    return [
        f"{name.capitalize()} would {'act' if each.fires else 'not act'}: {each.reason}."
        for name, each in advice.engines.items()
    ]


def _verdict(advice: Advice) -> str:
    before, after = (advice.strategies[name]["overload"] for name in ("naive", advice.recommended))
    change = f"overload {before:.2f}" + f" -> {after:.2f}" * (advice.recommended != "naive")
    return f"Recommended: {advice.recommended}, that is, {REMEDIES[advice.recommended]} ({change})."


def as_text(advice: Advice) -> str:
    def listed(heading: str, sentences: list[str]) -> str:
        return "\n- ".join([heading, *sentences])

    parts = [_title(advice), _sides(advice).as_text(), listed("Diagnosis", _diagnosis(advice))]
    parts += [grid.as_text() for grid in (*_keys(advice), _ranking(advice))]
    return "\n\n".join(
        [*parts, listed("Left to itself", _engines(advice)), _verdict(advice), f"{advice.sql};"]
    )


def write_report(advice: Advice, folder: Path) -> Path:
    # Drawing takes longer to import than a small file takes to advise on.
    from skewjoin.report.page import Section, picture, write_page
    from skewjoin.report.workers import forecast_loads

    even = (sum(advice.rows) + advice.output_rows) / advice.dop
    sections = [
        Section("Diagnosis", _diagnosis(advice), tables=[_sides(advice), *_keys(advice)]),
        Section(
            "Strategies",
            pictures=[picture(forecast_loads(advice.loads, even), folder, "loads")],
            tables=[_ranking(advice)],
        ),
        Section("Left to itself", _engines(advice)),
        Section(f"The rewrite for {advice.dialect}", [_verdict(advice)], code=advice.sql),
    ]
    return write_page(folder, _title(advice), sections)
