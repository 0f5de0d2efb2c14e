"""Our own runtime. It runs a crew and reports spans, and knows nothing of breakpoints or replay."""
