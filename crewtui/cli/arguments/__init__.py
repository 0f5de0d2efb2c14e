"""Each command's arguments. These files import nothing else of crewtui, so that `--help` is quick."""
