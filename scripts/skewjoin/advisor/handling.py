"""`Handling`: the prediction of what an engine does with the plain, unrewritten join."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Handling:
    # "broadcast", "spread" (skewed keys or partitions are split among workers), "shared" (all
    # workers use one hash table) or "hash" (plain hashing).
    plan: str
    fires: bool  # the engine copes: its plan leaves no skew that needs a rewrite
    reason: str
