"""What a running crew and the debugger say to each other, and the child's end of that channel.

This package also runs inside the user's own interpreter, under a private name. So it uses the standard library of
Python 3.10 only, and relative imports.
"""
