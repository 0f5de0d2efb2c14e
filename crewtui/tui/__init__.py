"""The screen. It draws a session's state and sends it commands, and has no debugging logic.

`app` ties it together. `panels` and `dialogs` draw, and `actions` carry out the keys listed in `key_bindings`.
"""
