"""Runs: the plan, the run folder, progress and workers."""
