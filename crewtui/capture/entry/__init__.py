"""The parts of `capture.entries`, which finds what a replay of a request will call, and of `capture.reentry`.

`data` writes arguments as JSON. `calls` keeps track of the project's functions that are at work. `web`, `pages` and
`cells` know web frameworks, Streamlit and Jupyter kernels. `texts` picks the arguments that a list of runs shows.
"""
