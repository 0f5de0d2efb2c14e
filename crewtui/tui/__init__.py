"""The screen. It draws a session and sends it commands; no debugging logic lives here."""
