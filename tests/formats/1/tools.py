from pathlib import Path

PREFIX = "entry"


def log(line):
    with open("calls.log", "a") as file:
        print(line, file=file)


def decorate(term):
    return f"{PREFIX} for {term}"


def lookup(term: str) -> str:
    """Look a term up."""
    log(f"lookup {term}")
    return decorate(term)


def send(text: str) -> str:
    """Send an e-mail."""
    log(f"send {text}")
    return "mail delivered"


def save(text: str) -> str:
    """Write the note."""
    log(f"save {text}")
    Path("note.txt").write_text(text)
    return "note stored"


def load() -> str:
    """Read the note."""
    log("load")
    return "the note says " + Path("note.txt").read_text()


def notify(output):
    log(f"callback {output.name}")
