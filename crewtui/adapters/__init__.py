"""Other frameworks' activity, reported as spans."""
