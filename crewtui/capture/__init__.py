"""The child's side of a run, shared by both runtimes: spans, and the boundary between the program and the world.

This package runs inside the user's own interpreter, under a private name. So it uses only the standard library of
Python 3.10 and relative imports, and it knows neither runtime.
"""
