"""What each key does: gather what the session needs from the user, then tell the session."""
