"""The texts that are written in a YAML, JSONC or Python file, and changing one of them where it stands."""
