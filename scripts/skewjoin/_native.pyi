from typing import Any

VERSION: str
MAX_DOP: int
MAX_THREADS: int
STRATEGIES: tuple[str, ...]
ALGORITHMS: tuple[str, ...]
KINDS: tuple[str, ...]

# A handle on a result, and its number of rows.
_Result = tuple[object, int]
_Tuple = tuple[object, ...]

def read_input(stream: object, names: tuple[str, ...] | None, /) -> object: ...
def input_rows(handle: object, /) -> int: ...
def run(
    left: object, right: object, step: _Tuple, options: _Tuple, collect: bool, /
) -> _Result: ...
def run_chain(first: object, links: _Tuple, options: _Tuple, /) -> _Result: ...
def advise(
    left: object,
    right: object,
    step: _Tuple,
    options: _Tuple,
    left_counts: object,
    right_counts: object,
    /,
) -> _Result: ...
def build_operator(
    right: object, nulls_equal: bool, isa: str, threads: int, memory_limit: int, /
) -> object: ...
def open_session(operator: object, how: str, /) -> object: ...
def collect(session: object, batch: object, finish: bool, /) -> _Result: ...
def name_columns(
    left: tuple[str, ...],
    right: tuple[str, ...],
    keys: _Tuple,
    how: str,
    columns: tuple[str, ...] | None,
    suffix: str,
    /,
) -> list[tuple[str, int, int]]: ...
def gather(
    left_keys: object,
    right_keys: object,
    step: _Tuple,
    options: _Tuple,
    left: object,
    right: object,
    columns: _Tuple,
    keep_order: bool,
    contiguous: bool,
    /,
) -> tuple[int, list[object], tuple[bool, bool], tuple[bool, bool]]: ...
def export_rows(result: object, table: int, /) -> object: ...
def describe(result: object, /) -> tuple[dict[str, Any], ...]: ...
def describe_profile(result: object, /) -> dict[str, Any]: ...
def release_memory() -> int: ...
def set_retain_limit(limit: int, lend: bool, /) -> None: ...
def share(network: object, own: bytes | None, /) -> list[bytes]: ...
def decline(network: object, error: BaseException, message: bytes, /) -> None: ...
def join_over(
    network: object,
    left: object,
    right: object,
    left_on: tuple[str, ...],
    right_on: tuple[str, ...],
    columns: tuple[str, ...],
    step: tuple[object, ...],
    settings: tuple[object, ...],
    /,
) -> object: ...
