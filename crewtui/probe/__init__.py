"""Real CrewAI's activity as spans. `seams` lists every method that is wrapped.

This package runs inside the user's own interpreter, under a private name. So it uses the standard library of Python
3.10, relative imports of `wire`, and whatever CrewAI itself has brought.
"""
