"""What the result files hold that were written before `context` listed the axes and model tasks.

This is a frozen record of those files. A new axis or phase does not belong here: the harness owns
both lists, and writes them into each file.
"""

from typing import Any

AXES: list[dict[str, Any]] = [
    {"name": "key", "type": "string", "default": "int64"},
    {"name": "group_rows", "type": "integer", "default": 1024},
    {"name": "chain", "type": "string", "default": "none"},
    {"name": "layout", "type": "string", "default": "spread"},
    {"name": "left_rows", "type": "integer", "default": 2097152},
    {"name": "right_rows", "type": "integer", "default": 2097152},
    {"name": "duplicates", "type": "integer", "default": 1},
    {"name": "match_rate", "type": "number", "default": 1.0},
    {"name": "right_skew", "type": "number", "default": 0.0},
    {"name": "skew", "type": "number", "default": 0.0},
    {"name": "hot_fraction", "type": "number", "default": 0.0},
    {"name": "null_fraction", "type": "number", "default": 0.0},
    {"name": "join", "type": "string", "default": "inner"},
    {"name": "build", "type": "string", "default": "auto"},
    {"name": "placed_by", "type": "integer", "default": 0},
    {"name": "statistics", "type": "string", "default": "exact"},
    {"name": "row_cost", "type": "integer", "default": 0},
    {"name": "threads", "type": "integer", "default": None},
    {"name": "dop", "type": "integer", "default": None},
    {"name": "algorithm", "type": "string", "default": "auto"},
    {"name": "isa", "type": "string", "default": "auto"},
    {"name": "strategy", "type": "string", "default": None},
]
# The very first files lack these axes. Their joins ran as the defaults do.
SOMETIMES_ABSENT = ("group_rows", "chain", "placed_by", "statistics")
MODEL_TASKS = [["partition"], ["weigh"], ["build", "probe"], ["finish"]]
