"""Pure functions of recorded runs. They serve both engines, the screen and the commands."""
