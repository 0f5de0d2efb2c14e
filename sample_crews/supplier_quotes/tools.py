import csv
from pathlib import Path

VAT_PERCENT = {"Germany": 19, "Italy": 22, "Netherlands": 21}


def list_quotes(item: str, quantity: int) -> str:
    """List the written quotes for an item, with the net price of the whole order."""
    with Path(__file__).with_name("quotes.csv").open(newline="", encoding="utf-8") as file:
        quotes = [row for row in csv.DictReader(file) if row["item"] == item.lower()]
    lines = [
        f"{row['supplier']} ({row['country']}): {int(row['unit_price_eur']) * quantity:,} EUR net, "
        f"{row['delivery_days']} days"
        for row in quotes
    ]
    return "\n".join(lines) or f"There are no quotes for {item}."


def add_vat(net_eur: float, country: str) -> str:
    """Add a country's standard VAT to a net price."""
    percent = VAT_PERCENT[country]
    return f"{net_eur * (100 + percent) / 100:,.2f} EUR, with {percent}% VAT"
