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

def read_input(stream: object, names: tuple[str, ...], error_prefix: str, /) -> object: ...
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
def export_rows(result: object, table: int, /) -> object: ...
def describe(result: object, /) -> tuple[dict[str, Any], ...]: ...
def describe_profile(result: object, /) -> dict[str, Any]: ...
def release_memory() -> int: ...
