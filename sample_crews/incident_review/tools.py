from pathlib import Path


def _events(kind: str, service: str) -> list[tuple[str, str]]:
    lines = Path(__file__).with_name("events.log").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" ", 3) for line in lines]
    return [(time, detail) for time, *subject, detail in rows if subject == [kind, service]]


def count_errors(service: str) -> str:
    """Count a service's failed requests today."""
    requests = _events("request", service)
    failures = [time for time, status in requests if status.startswith("5")]
    since = f", the first at {failures[0]}" if failures else ""
    return f"{len(failures)} of {len(requests)} requests failed{since}"


def recent_deploys(service: str) -> str:
    """List today's deploys of a service."""
    return "\n".join(f"{time} {change}" for time, change in _events("deploy", service)) or "No deploys today."
