"""The commands. They parse arguments and print; every decision is the debugger's."""
