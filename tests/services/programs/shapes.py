"""The ways in which a service comes to a kickoff. Running this file makes one request of each."""

import asyncio
import dataclasses
import datetime
import enum
import functools
import os
import threading
import urllib.request
import uuid
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import BackgroundTasks, Depends, FastAPI, Header, HTTPException, Request, UploadFile
from fastapi.responses import StreamingResponse
from kit import crew
from pydantic import BaseModel, SecretStr, field_validator


def call(path, data=None):
    return urllib.request.urlopen(f"{os.environ['WEB']}{path}", data).read().decode()


@asynccontextmanager
async def lifespan(app):
    call("/started", b"")
    app.state.voice = "dry"
    yield {"lock": threading.Lock()}
    call("/stopped", b"")


app, jobs = FastAPI(lifespan=lifespan), {}
call("/imported", b"")
with Path("starts.log").open("a", encoding="utf-8") as starts:
    starts.write(f"{os.getpid()}\n")


class Tone(enum.Enum):
    WARM = "warm"


@dataclasses.dataclass
class Author:
    name: str
    born: datetime.date


class Pitch(BaseModel):
    topic: str
    tone: Tone
    author: Author
    notes: list[str] = []
    login: SecretStr

    @field_validator("topic")
    @classmethod
    def shout(cls, topic):
        return f"{topic}!"


def write(topic):
    return crew().kickoff({"topic": topic}).raw


def signed_in(handler):
    @functools.wraps(handler)
    def checked(**arguments):
        call("/sessions", b"")
        return handler(**arguments)

    return checked


@app.post("/model")
def model(pitch: Pitch, x_api_key: Annotated[str, Header()]):
    if x_api_key != os.environ["SERVICE_KEY"]:
        raise HTTPException(401)
    pitch.notes.append("urgent")
    pitch = f"{pitch.topic} {pitch.tone.value} {pitch.author} {pitch.notes} {pitch.login}"
    answer = write(pitch)
    call("/published", answer.encode())


@app.post("/raw")
async def raw(request: Request):
    with request.state.lock:
        topic = f"{(await request.json())['topic']} {request.query_params['n']} {request.app.state.voice}"
        return (await asyncio.wait_for(asyncio.to_thread(crew().kickoff, {"topic": topic}), 200)).raw


@app.post("/background")
@signed_in
def background(topic: str, tasks: BackgroundTasks):
    jobs[job := str(uuid.uuid4())] = topic
    tasks.add_task(lambda: write(f"{jobs[job]} {job}"))


@app.post("/stream")
async def stream(file: UploadFile):
    text = (await file.read()).decode()
    return StreamingResponse(write(text) for _ in range(1))


@app.post("/thread")
def thread(topic: str):
    jobs["thread"] = threading.Thread(target=lambda: write(topic), daemon=True)
    jobs["thread"].start()


@app.post("/task")
async def task(topic: str):
    jobs["task"] = asyncio.create_task(asyncio.to_thread(write, topic))


class Desk:
    def __init__(self, beat):
        self.beat = beat

    def cover(self, *topics, **notes):
        return crew().kickoff({"topic": f"{self.beat} {topics} {notes}"})


@app.post("/method")
def method(lock: Annotated[object, Depends(lambda: threading.Lock())]):
    Desk("sport").cover("rowing", b"\xff", place=Path("a/b"))


@app.post("/opaque")
def opaque(lock: Annotated[object, Depends(lambda: threading.Lock())]):
    crew().kickoff({"topic": "locks"})


if __name__ == "__main__":
    from fastapi.testclient import TestClient

    with TestClient(app) as client:
        author = {"name": "Ann", "born": "1990-01-02"}
        pitch = {"topic": "tides", "tone": "warm", "author": author, "login": "hunter2-Zq81"}
        for path, options in {
            "/model": {"json": pitch, "headers": {"X-Api-Key": os.environ["SERVICE_KEY"]}},
            "/raw?n=2": {"json": {"topic": "winds"}},
            "/background?topic=rain": {},
            "/stream": {"files": {"file": b"snow"}},
            "/method": {},
            "/opaque": {},
            "/task?topic=hail": {},
            "/thread?topic=fog": {},
        }.items():
            client.post(path, **options).raise_for_status()
        jobs["thread"].join()
        client.portal.call(asyncio.wait, [jobs["task"]])
