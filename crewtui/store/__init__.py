"""Writing runs down and reading them back: the journal, its migrations, .crewrun files and pruning."""
