import uuid
from datetime import date
from pathlib import Path
from urllib.request import urlopen

SHOP = "http://127.0.0.1:47311"  # nothing listens there any more, so these must be served
sent = []


def lookup(term: str) -> str:
    """Look a term up."""
    prices = dict(line.split(",") for line in Path("prices.csv").read_text().split())
    return f"entry for {term}: {prices[term]}"


def send(text: str) -> str:
    """Send an e-mail."""
    sent.append(urlopen(f"{SHOP}/mail", text.encode()).read())
    return "mail delivered"


def report(output):
    line = f"{date.today()} {uuid.uuid4()} {len(sent)} {urlopen(f'{SHOP}/stock').read().decode()}"
    urlopen(f"{SHOP}/report", line.encode())
    with open("ledger.txt", "a") as ledger:
        print(line, file=ledger)
    return output
