"""Telling regressions from noise."""
