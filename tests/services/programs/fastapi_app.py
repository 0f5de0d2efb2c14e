import uuid

from fastapi import FastAPI
from newsroom import crew, tell
from pydantic import BaseModel

app = FastAPI()


class Pitch(BaseModel):
    topic: str


@app.post("/stories")
async def write(pitch: Pitch):
    tell("/orders", str(uuid.uuid4()))
    return (await crew().kickoff_async(inputs={"topic": pitch.topic})).raw
