from pathlib import Path


def read_commits(version: str) -> str:
    """Read the subjects of the commits in a version."""
    lines = Path(__file__).with_name("commits.txt").read_text(encoding="utf-8").splitlines()
    subjects = [line.removeprefix(f"{version} ") for line in lines if line.startswith(f"{version} ")]
    return "\n".join(subjects) or f"Version {version} has no commits."
