"""How the lines begin that a child writes to its log for the user, so that a front end can pick them out."""

RECORDED_CLOCK = "crewtui: this replay reads the recorded clock"
