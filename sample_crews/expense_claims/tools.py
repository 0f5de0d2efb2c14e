import csv
from pathlib import Path

PER_EURO = {"GBP": 0.80, "USD": 1.10}


def list_receipts(claim: str) -> str:
    """List the receipts that were handed in with a claim."""
    with Path(__file__).with_name("receipts.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["claim"] == claim]
    return "; ".join(f"{row['item']} {row['amount']} {row['currency']}" for row in rows) or "There is no such claim."


def euro_rate(currency: str) -> str:
    """Look up how much of a currency one euro buys."""
    return f"1 EUR = {PER_EURO[currency]:.2f} {currency}"
