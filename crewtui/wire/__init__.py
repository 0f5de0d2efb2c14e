"""What a running crew and the debugger say to each other, and the few rules that both sides must share.

This package also runs inside the user's own interpreter, under a private name. So it uses only the standard library
of Python 3.10, and relative imports.
"""
