"""Pictures and prose from result files."""
