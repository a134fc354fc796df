"""Compiled loops: the only code that imports Numba."""
