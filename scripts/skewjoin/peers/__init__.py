"""The same joins in skewjoin and in other engines, timed in one process."""
