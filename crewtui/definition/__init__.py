"""What a crew is: its models, their rules, and reading them from files with line numbers."""
