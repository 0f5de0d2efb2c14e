"""From what the user typed to a running child: targets, environments, processes and their connections."""
