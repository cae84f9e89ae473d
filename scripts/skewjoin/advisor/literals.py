"""Writes a key's value as a literal in each engine's SQL.

These functions return None where the engine has no exact literal for the value. A rewrite then
hashes that key like any other, which leaves its skew but loses no rows.
"""

import datetime
import decimal
import itertools
import math
import re
import uuid

import pyarrow as pa

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
DAY = 86_400 * 10**9  # in nanoseconds
MOST_DIGITS = 38  # in an exact number, except on PostgreSQL
TERADATA_FLOAT_DIGITS = 15
FLOAT_RANGES = {"oracle": (1e-130, 1e125), "teradata": (2.226e-308, 1.797e308)}
ORACLE_BYTES = 2000  # the longest RAW, and the longest CHAR, which is a text literal's type
TERADATA_DAYS = 10_000  # an interval's days or years must be below this
BYTES = {
    "spark": "X'{}'",
    "duckdb": "UNHEX('{}')",
    "oracle": "HEXTORAW('{}')",
    "teradata": "'{}'XBV",
    "postgres": "DECODE('{}', 'hex')",
}


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _text(text: str, dialect: str) -> str | None:
    """A string literal, with escapes for control characters and for clients' variable markers.

    Spark would substitute ${name}, and SQL*Plus &name, even within quotes.
    """
    special = {"spark": "\\'$", "oracle": "&", "postgres": "\\"}.get(dialect, "")

    def is_plain(character: str) -> bool:
        return character.isprintable() and character not in special

    if dialect == "postgres" and "\0" in text:
        return None
    # Oracle's empty string is NULL, and beyond ASCII its CHR() depends on the character set.
    if dialect == "oracle" and not (text and all(c.isascii() or is_plain(c) for c in text)):
        return None
    if all(map(is_plain, text)):
        return _quoted(text)
    if dialect in ("duckdb", "oracle"):
        runs = itertools.groupby(text, is_plain)
        return " || ".join(
            _quoted("".join(run)) if plain else " || ".join(f"CHR({ord(c)})" for c in run)
            for plain, run in runs
        )

    def escaped(character: str) -> str:
        if dialect == "spark" and character in "\\'":
            return f"\\{character}"
        if is_plain(character) and character != "\\":
            return character.replace("'", "''")
        if dialect == "teradata" and ord(character) > 0xFFFF:
            return f"\\+{ord(character):06X}"
        units = character.encode("utf-16-be").hex(" ", 2).upper().split()
        return "".join(("\\u" if dialect == "spark" else "\\") + unit for unit in units)

    forms = {"spark": "'{}'", "teradata": "U&'{}' UESCAPE '\\'"}
    return forms.get(dialect, "U&'{}'").format("".join(map(escaped, text)))


def _float(value: float, dialect: str) -> str | None:
    name = "NaN" if math.isnan(value) else repr(value).replace("inf", "Infinity")
    if dialect == "oracle" and not math.isfinite(value):
        return re.sub(r"\w+", r"BINARY_DOUBLE_\g<0>", name.upper())
    least, most = FLOAT_RANGES.get(dialect, (0, math.inf))
    if value and (abs(value) < least or abs(value) > most):
        return None
    if dialect == "oracle":
        return f"{name}d"
    if dialect == "teradata":
        text = f"{value:.{TERADATA_FLOAT_DIGITS - 1}E}"
        return text if math.isfinite(value) and float(text) == value else None
    return f"CAST('{name}' AS {'DOUBLE PRECISION' if dialect == 'postgres' else 'DOUBLE'})"


def _number(value: int | decimal.Decimal, dialect: str) -> str | None:
    text = f"{decimal.Decimal(value):f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return text if sum(map(str.isdigit, text)) <= MOST_DIGITS or dialect == "postgres" else None


def _clock(nanoseconds: int) -> str:
    """HH:MM:SS, with a fraction if there is one."""
    seconds, fraction = divmod(nanoseconds, 10**9)
    whole = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{whole}.{fraction:09}".rstrip("0") if fraction else whole


def _iso_date(days: int) -> str | None:
    """The ISO date `days` after 1970-01-01; None outside the portable years 1 to 9999."""
    try:
        return (datetime.date(1970, 1, 1) + datetime.timedelta(days)).isoformat()
    except OverflowError:
        return None


def _timestamp(nanoseconds: int, zoned: bool, dialect: str) -> str | None:
    if not (day := _iso_date(nanoseconds // DAY)):
        return None
    text = f"{day} {_clock(nanoseconds % DAY)}"
    if nanoseconds % 1000 and dialect != "oracle":
        return f"TIMESTAMP_NS '{text}'" if dialect == "duckdb" and not zoned else None
    if not zoned:
        return f"TIMESTAMP '{text}'"
    forms = {
        "oracle": "TIMESTAMP '{} +00:00'",
        "spark": "TIMESTAMP '{}Z'",
        "teradata": "TIMESTAMP '{}+00:00'",
    }
    return forms.get(dialect, "TIMESTAMPTZ '{}+00:00'").format(text)


def _time(nanoseconds: int, dialect: str) -> str | None:
    if nanoseconds % 1000:
        return f"CAST('{_clock(nanoseconds)}' AS TIME_NS)" if dialect == "duckdb" else None
    return None if dialect == "oracle" else f"TIME '{_clock(nanoseconds)}'"


def _interval(months: int, days: int, nanoseconds: int, dialect: str) -> str | None:
    if nanoseconds % 1000 and dialect != "oracle":
        return None
    if dialect in ("duckdb", "postgres"):
        months_and_days = [f"{n} {unit}" for n, unit in ((months, "months"), (days, "days")) if n]
        clock = _clock(abs(nanoseconds))
        if nanoseconds < 0:
            clock = f"-{clock}"
        elif dialect == "postgres":
            clock = f"+{clock}"
        return f"INTERVAL '{' '.join([*months_and_days, clock])}'"
    # The other engines have a year-month type and a day-second type, so cannot mix the two.
    nanoseconds += days * DAY
    if months and nanoseconds:
        return None
    sign = "-" if months + nanoseconds < 0 else ""
    whole, rest = divmod(abs(months), 12) if months else divmod(abs(nanoseconds), DAY)
    text = f"{whole}-{rest:02}" if months else f"{whole} {_clock(rest)}"
    if dialect == "oracle":
        return f"INTERVAL '{sign}{text}' {'YEAR(9) TO MONTH' if months else 'DAY(9) TO SECOND(9)'}"
    if dialect == "teradata" and whole >= TERADATA_DAYS:
        return None
    return f"INTERVAL {sign}'{text}' {'YEAR TO MONTH' if months else 'DAY TO SECOND'}"


def _temporal(scalar: pa.Scalar, dialect: str) -> str | None:
    """Works from Arrow's stored integer, since Python holds no nanoseconds or distant years."""
    type_ = scalar.type
    if pa.types.is_interval(type_):
        months, days, nanoseconds = scalar.as_py()
        return _interval(months, days, nanoseconds, dialect)
    if pa.types.is_date(type_):
        day = _iso_date(
            scalar.value if type_ == pa.date32() else scalar.value * NANOSECONDS["ms"] // DAY
        )
        return f"DATE '{day}'" if day else None
    nanoseconds = scalar.value * NANOSECONDS[type_.unit]
    if pa.types.is_timestamp(type_):
        return _timestamp(nanoseconds, type_.tz is not None, dialect)
    if pa.types.is_time(type_):
        return _time(nanoseconds, dialect)
    return _interval(0, 0, nanoseconds, dialect)


def literal(scalar: pa.Scalar, dialect: str) -> str | None:
    if isinstance(scalar, pa.ExtensionScalar) and scalar.type not in (pa.uuid(), pa.bool8()):
        return literal(scalar.value, dialect)
    if pa.types.is_temporal(scalar.type):
        return _temporal(scalar, dialect)
    value = scalar.as_py()
    stored = value.encode() if isinstance(value, str) else value
    if dialect == "oracle" and isinstance(stored, bytes) and len(stored) > ORACLE_BYTES:
        return None
    if isinstance(value, bool):
        return str(int(value)) if dialect in ("oracle", "teradata") else str(value).upper()
    if isinstance(value, int | decimal.Decimal):
        return _number(value, dialect)
    if isinstance(value, float):
        return _float(value, dialect)
    if isinstance(value, str):
        return _text(value, dialect)
    if isinstance(value, uuid.UUID):
        if dialect not in ("oracle", "teradata"):  # Those two store a UUID as bytes.
            return _quoted(str(value))
        value = value.bytes
    return BYTES[dialect].format(value.hex()) if value or dialect != "oracle" else None
