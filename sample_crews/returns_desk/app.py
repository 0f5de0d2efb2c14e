"""The web service: it opens a ticket, and has the crew answer it."""

import csv
import uuid
from pathlib import Path

from crew import returns_crew
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI(title="Returns desk")


class Question(BaseModel):
    order: str
    message: str


@app.post("/questions")
def answer(question: Question) -> dict[str, str]:
    ticket = uuid.uuid4().hex[:8]
    with Path("tickets.csv").open("a", encoding="utf-8", newline="") as tickets:
        csv.writer(tickets).writerow([ticket, question.order, question.message])
    reply = returns_crew().kickoff(inputs={"order": question.order, "message": question.message})
    return {"ticket": ticket, "reply": reply.raw}
