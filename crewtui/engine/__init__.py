"""The built-in engine. It runs a crew and reports spans, and knows nothing of breakpoints or replay.

`crew` is the entry point. `kickoff` works through the tasks, `task` runs one, and `agent` is the loop of model and tool
calls.
"""
