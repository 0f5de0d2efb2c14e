"""Real CrewAI's crews, tasks, tools and Flows as spans. `seams` lists every method that is wrapped.

This package runs inside the user's own interpreter, under a private name. So it uses only the standard library of
Python 3.10, relative imports of `wire` and `capture`, and whatever CrewAI itself has brought.
"""
