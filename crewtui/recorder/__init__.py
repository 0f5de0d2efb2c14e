"""Recording crews where they really run, with no debugger attached.

`start` sets a process up. `hosts` and `jobs` say where each run begins and ends, and `runs` holds it meanwhile. At its
first kickoff a run gets a link, which `run_file` makes. Like `capture`, this runs inside the user's own interpreter.
"""
