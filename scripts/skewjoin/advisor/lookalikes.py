"""Warns of keys from text files that were probably meant to match, but are spelled differently.

An engine would not match such keys either, so the advisor counts them as distinct and only warns.
"""

import re
import unicodedata
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

import skewjoin
from skewjoin.advisor.columns import decoded, plain
from skewjoin.advisor.inputs import SAMPLE_ROWS, Side

# A combining accent, a control character, or an unusual space or quotation mark.
UNUSUAL = r"[\p{M}\p{Cc}\p{Pi}\p{Pf}]|[^\P{Zs} ]"
QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
MOST_SUSPECTS = 10_000


def _normalised(text: str) -> str:
    """Normalises accents, quotation marks, padding and leading zeros, which a reader overlooks."""
    text = unicodedata.normalize("NFKC", text).strip().translate(QUOTES)
    return re.sub(r"^0+(?=\d+$)", "", text)


def _suspects(chunks: Sequence[pa.Array]) -> set[str]:
    """Up to MOST_SUSPECTS texts that have padding, leading zeros or an unusual character.

    Vectorised tests select these, so that Python need not normalise every key.
    """
    found: set[str] = set()
    for chunk in chunks:
        padded = (pc.starts_with(chunk, " "), pc.ends_with(chunk, " "))
        zeros = chunk.filter(pc.starts_with(chunk, "0"))
        others = chunk.filter(pc.invert(pc.ascii_is_printable(chunk)))
        for texts in (
            chunk.filter(pc.or_(*padded)),
            zeros.filter(pc.ascii_is_decimal(zeros)),
            others.filter(pc.match_substring_regex(others, UNUSUAL)),
        ):
            found.update(texts.unique()[: max(MOST_SUSPECTS - len(found), 0)].to_pylist())
        if len(found) >= MOST_SUSPECTS:
            break
    return found


def _lookalike_pair(columns: Sequence[pa.ChunkedArray]) -> tuple[str, str] | None:
    """Two different keys in these columns that normalise to the same text, if any are found."""
    typed = (column for column in columns if not pa.types.is_null(column.type))
    chunks = [decoded(chunk) for column in typed for chunk in column.chunks]
    suspects: dict[str, str] = {}  # by their normal forms
    for text in sorted(_suspects(chunks)):
        if (normal := _normalised(text)) != text and suspects.setdefault(normal, text) != text:
            return suspects[normal], text
    if not suspects:
        return None
    # No two suspects are alike, so look for a key that is the normal form of one.
    normal_forms = pa.array(list(suspects), pa.string())
    for chunk in chunks:
        if found := chunk.filter(pc.is_in(chunk, normal_forms))[:1].to_pylist():
            return suspects[found[0]], found[0]
    return None


def _first_key(keys: pa.Table) -> pa.Table:
    """The first key without a NULL, as a table of one row; empty if the first rows have none."""
    columns = [decoded(column.combine_chunks()) for column in keys[:SAMPLE_ROWS].columns]
    return pa.table(columns, keys.column_names).drop_null()[:1]


def _no_match_warning(sides: Sequence[Side]) -> str | None:
    """A warning if the sides have no key in common, as when they use two formats of date."""
    left, right = (side.data for side in sides)
    firsts = [_first_key(data) for data in (left, right)]

    def matches(rows: pa.Table) -> int:
        return skewjoin.count(
            rows, right, how="semi", left_on=sides[0].keys, right_on=sides[1].keys
        )

    # Trying the first left key alone usually avoids joining the whole side.
    if not all(firsts) or matches(firsts[0]) or matches(left):
        return None
    a, b = (", ".join(ascii(plain(column[0])) for column in first.columns) for first in firsts)
    return (
        f"no key of {sides[0].where} is in {sides[1].where}; check that they are written alike, "
        f"as the first are {a} and {b}"
    )


def spelling_warnings(sides: Sequence[Side]) -> list[str]:
    """Warnings of look-alike keys or, failing those, of text keys that match nothing."""
    warnings, has_text_key = [], False
    for names in zip(*(side.keys for side in sides), strict=True):
        columns = [side.data[name] for side, name in zip(sides, names, strict=True)]
        untyped_types = [
            column.type
            for side, name, column in zip(sides, names, columns, strict=True)
            if name in side.untyped
        ]
        has_text_key |= pa.string() in untyped_types or pa.binary() in untyped_types
        if pa.string() in untyped_types and (pair := _lookalike_pair(columns)):
            warnings.append(
                f"{names[0]!r} of {sides[0].where} and {names[1]!r} of {sides[1].where} hold "
                f"{pair[0]!a} and {pair[1]!a}, which look alike but are counted as two keys"
            )
    if has_text_key and not warnings and (unmatched := _no_match_warning(sides)):
        warnings.append(unmatched)
    return warnings
