"""Chooses types for keys that were stored as text, and parses them.

There is one rule: where one side's keys have a type, each key of the other side must be a value of
that type. Anything else, such as a footer or NA, is refused with its value rather than left
unmatched.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from skewjoin.advisor.database import connect
from skewjoin.errors import UsageError

FOOTER_LINES = 3
SAMPLE_ROWS = 1000
# pandas saves integers as 7.0 once one of them is missing.
WHOLE_NUMBER = r"-?\d+(\.0)?"
UUID = r"[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}"
TIME = r"\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
DURATION = r"(-?\d+ days?( \+?\d\d:\d\d:\d\d(\.\d{1,6}0*)?)?|-?\d+:\d\d:\d\d(\.\d{1,6}0*)?)"

# Converts a text column, and raises ArrowInvalid unless every value converts exactly.
Parser = Callable[[pa.ChunkedArray], pa.ChunkedArray]


@dataclass(frozen=True)
class TextKey:
    values: pa.ChunkedArray
    where: str  # the file and the column, for messages
    from_folders: bool  # the values are folder names, whose leading zeros are padding: month=01


def _matching(pattern: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Returns the values unchanged if all match `pattern`, and otherwise raises ArrowInvalid."""
    if not pc.all(pc.match_substring_regex(values, f"^{pattern}$"), min_count=0).as_py():
        raise pa.ArrowInvalid(pattern)
    return values


def _without_point_zero(values: pa.ChunkedArray) -> pa.ChunkedArray:
    has_points = pc.any(pc.ends_with(values, ".0")).as_py()
    return pc.replace_substring_regex(values, r"\.0$", "") if has_points else values


def _integers(values: pa.ChunkedArray, type_: pa.DataType = pa.int64()) -> pa.ChunkedArray:  # noqa: B008
    """Parses integers that print back as the same text. 007 fails, since its zeros may matter."""
    values = _without_point_zero(values)
    numbers = values.cast(type_)
    if not numbers.cast(values.type).equals(values):
        raise pa.ArrowInvalid("not written back the same")
    return numbers


def _by_duckdb(expression: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Evaluates `expression` on the values, as column v, for types that pyarrow cannot parse."""
    try:
        with connect() as database:
            return (
                database.from_arrow(pa.table({"v": values})).select(expression).to_arrow_table()[0]
            )
    except duckdb.Error as error:
        raise pa.ArrowInvalid(str(error)) from error


def _parse_as(type_: pa.DataType, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parses text as a wide type of the same family as `type_`.

    A key outside the range of the other side's type is valid; it only has no partner.
    """
    if pa.types.is_integer(type_):
        return _integers(values, type_ if type_ == pa.uint64() else pa.int64())
    if pa.types.is_timestamp(type_):
        return values.cast(pa.timestamp("ns" if type_.unit == "ns" else "us", type_.tz))
    if pa.types.is_decimal(type_):
        return values.cast(
            pa.decimal256(76, type_.scale)
            if type_.precision > 38
            else pa.decimal128(38, type_.scale)
        )
    if type_ == pa.uuid():
        raw = _by_duckdb("unhex(replace(v, '-', ''))", _matching(UUID, values))
        return raw.cast(type_.storage_type).cast(type_)
    if pa.types.is_boolean(type_):  # DuckDB also accepts psql's t and f.
        return _by_duckdb("v::BOOLEAN", values)
    if pa.types.is_time(type_):
        return _by_duckdb("v::TIME_NS", _matching(TIME, values))
    if pa.types.is_duration(type_):
        micros = _by_duckdb("epoch_us(replace(v, '+', '')::INTERVAL)", _matching(DURATION, values))
        return micros.cast(pa.duration("us"))
    if "binary" in str(type_):
        # Python writes b'\x00', and DuckDB \x00. Other text stands for its own bytes.
        bare = pc.replace_substring_regex(values, "^b'(.*)'$", r"\1")
        return _by_duckdb(r"if(contains(v, '\x'), v::BLOB, encode(v))", bare)
    if isinstance(type_, pa.BaseExtensionType):
        return _parse_as(pa.bool_() if type_ == pa.bool8() else type_.storage_type, values)
    return values if "string" in str(type_) or pa.types.is_null(type_) else values.cast(type_)


def _try_parse(parse: Parser, values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The parsed values, or None if any of them does not parse."""
    try:
        parse(values[:SAMPLE_ROWS])  # so that most failures are quick
        return parse(values)
    except pa.ArrowInvalid:
        return None


def first_misfit(parse: Parser, values: pa.ChunkedArray) -> str:
    """Finds by bisection the first value that does not parse. There must be one."""
    while len(values) > 1:
        half = len(values) // 2
        values = values[:half] if _try_parse(parse, values[:half]) is None else values[half:]
    return str(values[0].as_py())


def _require(parse: Parser, key: TextKey, kind: str, remedy: str = "") -> pa.ChunkedArray:
    """Parses the key, or refuses it with the first value that is not of this `kind`."""
    if (values := _try_parse(parse, key.values)) is None:
        value = first_misfit(parse, key.values)
        raise UsageError(
            f"{key.where} holds {value!r}, but the other keys are {kind}; mend or remove that "
            f"line, or pass --null {value!r} if it means NULL{remedy}"
        )
    return values


def as_type_of(key: TextKey, type_: pa.DataType) -> pa.ChunkedArray:
    """Parses a text key so that it can be joined to the other side's column of `type_`."""
    while pa.types.is_dictionary(type_) or pa.types.is_run_end_encoded(type_):
        type_ = type_.value_type
    parse: Parser = functools.partial(_parse_as, type_)
    if key.from_folders and pa.types.is_integer(type_):
        parse = _casting(pa.int64())
    try:
        return _require(parse, key, f"of type {type_}")
    except pa.ArrowNotImplementedError as error:
        raise UsageError(f"{key.where} is text, which cannot be read as {type_}") from error


def _casting(type_: pa.DataType) -> Parser:
    return lambda values: values.cast(type_)


_digits = functools.partial(_matching, WHOLE_NUMBER)
# The kinds of value that a text column may hold, in the order in which they are tried.
KINDS: tuple[tuple[str, Parser], ...] = (
    ("integers", _digits),
    ("numbers", _casting(pa.float64())),
    ("ISO dates or times", _casting(pa.timestamp("us"))),
    ("ISO times with a zone", _casting(pa.timestamp("us", "UTC"))),
    ("true or false", _casting(pa.bool_())),
)


def _all_parse(parse: Parser, values: pa.ChunkedArray, footer_lines: int) -> bool:
    """Whether the column has values and all of them parse, ignoring a possible footer."""
    values = values.drop_null()
    body = values[: len(values) - min(footer_lines, (len(values) - 1) // 2)]
    return len(values) > 0 and _try_parse(parse, body) is not None


def _refuse_two_spellings(keys: Sequence[TextKey], parse: Parser, remedy: str) -> None:
    """Refuses two texts that parse to one value: 1.1 and 1.10 are one number, but two versions."""
    texts = pa.chunked_array([c for key in keys for c in key.values.chunks], pa.string()).unique()
    groups = pa.table({"text": texts, "value": parse(texts)}).group_by("value", use_threads=False)
    spellings = groups.aggregate([("text", "list")])["text_list"]
    if repeated := spellings.filter(pc.greater(pc.list_value_length(spellings), 1))[:1].to_pylist():
        first, second = repeated[0][:2]
        raise UsageError(
            f"{keys[0].where} and {keys[1].where} hold {first!r} and {second!r}, which may or may "
            f"not be one key; write them alike{remedy}"
        )


def as_common_type(keys: Sequence[TextKey]) -> list[pa.ChunkedArray]:
    """Types a key that is text on both sides: as integers if no value changes, or else as text.

    If the keys look like one of KINDS, a value of another kind is refused.
    """
    integers = _casting(pa.int64()) if any(key.from_folders for key in keys) else _integers
    numbers = [_try_parse(integers, key.values) for key in keys]
    if all(each is not None for each in numbers):
        return numbers
    remedy = ", or pass --text to compare the keys as text"
    for kind, parse in KINDS:
        parses_fully = (_all_parse(parse, key.values, 0) for key in keys)
        if any(parses_fully) or all(_all_parse(parse, key.values, FOOTER_LINES) for key in keys):
            for key in keys:
                _require(parse, key, kind, remedy)
            if parse is _digits:  # Codes such as 007 and 7 are distinct.
                return [_without_point_zero(key.values) for key in keys]
            _refuse_two_spellings(keys, parse, remedy)
            break
    return [key.values for key in keys]


def as_own_type(
    values: pa.ChunkedArray, *, is_key: bool = False, from_folders: bool = False
) -> pa.ChunkedArray:
    """Infers a type from a text column alone, for a SELECT to compute on.

    A key stays text if the type would merge two of its values or drop leading zeros.
    """
    integers = _casting(pa.int64()) if from_folders and not is_key else _integers
    if (numbers := _try_parse(integers, values)) is not None:
        return numbers if values.null_count < len(values) else values
    if _try_parse(_digits, values) is None:
        times = pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")
        for type_ in (pa.float64(), *times, pa.bool_()):
            typed = _try_parse(_casting(type_), values)
            if typed is not None and not (is_key and len(typed.unique()) < len(values.unique())):
                return typed
    return values
