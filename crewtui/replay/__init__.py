"""What a span is told: to use an edit or a recorded result, to run live, or to wait for a decision."""
