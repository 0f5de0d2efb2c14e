import csv
from pathlib import Path

from crewai.tools import BaseTool
from pydantic import BaseModel, Field

ORDERS = Path(__file__).with_name("orders.csv")


class OrderNumber(BaseModel):
    order: str = Field(description="The order's number, such as A-1000.")


class LookUpOrder(BaseTool):
    name: str = "look_up_order"
    description: str = "An order's item, price, shipping fee, and its promised and actual delivery dates."
    args_schema: type[BaseModel] = OrderNumber

    def _run(self, order: str) -> str:
        with ORDERS.open(newline="") as file:
            for row in csv.DictReader(file):
                if row["order"] == order.strip().upper():
                    return ", ".join(f"{column}: {value}" for column, value in row.items())
        return f"There is no order {order}."
