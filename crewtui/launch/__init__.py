"""Turning what the user typed into a running child process.

`targets` decides what to run, and `environments` with which interpreter and variables. `child` starts the process, and
`connection` reads its messages and its log.
"""
