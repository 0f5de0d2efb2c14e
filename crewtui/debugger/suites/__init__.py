"""Suites: a file of cases, each run for each model and checked against what it expects.

Each case, model and repeat has a tree of runs of its own. So replay reuses what is unchanged, and keeps writes safe.
"""
