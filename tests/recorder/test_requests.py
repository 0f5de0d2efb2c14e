"""A web service on real CrewAI: each request is a run of its own, and the same as it would be alone."""

import json

import pytest

from crewtui.debugger.workspace import Workspace

from ..crewai.support import needs_crewai, obedient
from .support import files, record, runs

pytestmark = needs_crewai

SERVICE = """
    import asyncio, os, random, uuid
    from time import time
    import httpx
    from crewai import Agent, Crew, Task
    from crewai.tools import tool

    WEB = os.environ["WEB"]
    RATES = httpx.get(f"{WEB}/page/rates").json()["number"]
    seen = []

    @tool
    def lookup(name: str) -> str:
        "Looks a customer up."
        seen.append(name)
        return f"{name} is customer {httpx.get(f'{WEB}/page/{name}').json()['number']}"

    def answer(name: str, key: str = ""):
        ticket = f"{uuid.uuid4()} {time()} {random.random()} {RATES}"
        httpx.post(f"{WEB}/page/open-{name}", json={"ticket": ticket, "note": key})
        clerk = Agent(role="Clerk", goal="Help.", backstory="Careful.", llm="gpt-4o-mini", tools=[lookup])
        order = 'Ticket {ticket}. CALL lookup {"name": "' + name + '"}'
        task = Task(name="help", description=order, expected_output="A line.", agent=clerk)
        crew = Crew(agents=[clerk], tasks=[task])
        result = crew.kickoff({"name": name, "ticket": ticket})
        httpx.post(f"{WEB}/page/close-{name}", json={"answer": result.raw}, headers={"Authorization": f"Bearer {key}x"})
        if name == "broken":
            raise LookupError("no such account")
        return result.raw
"""
DRIVER = """
    import asyncio, threading
    import httpx, uvicorn
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.responses import PlainTextResponse
    from starlette.routing import Route
    import anyio, service

    together, later, is_serving = threading.Barrier(50), [], False

    def in_step(name):
        if is_serving:
            together.wait()
        return service.answer(name)

    async def ask(request):
        name = request.path_params["name"]
        anyio.to_thread.current_default_thread_limiter().total_tokens = 60
        if name == "later":
            later.append(asyncio.create_task(in_a_while(name)))
            return PlainTextResponse("accepted")
        if name == "broken":
            return await run_in_threadpool(service.answer, name, "Zq81hT0kx93LmPw7")
        return PlainTextResponse(await run_in_threadpool(in_step, name))

    async def in_a_while(name):
        await answered.wait()
        await asyncio.to_thread(service.answer, name)

    def health(request):
        return PlainTextResponse(httpx.get(f"{service.WEB}/page/health").text)

    async def main():
        app = Starlette(routes=[Route("/ask/{name}", ask), Route("/health", health)])
        server = uvicorn.Server(uvicorn.Config(app, port=0, log_level="critical"))
        serving = asyncio.create_task(server.serve())
        while not server.started:
            await asyncio.sleep(0.01)
        port = server.servers[0].sockets[0].getsockname()[1]
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=200) as client:
            await client.get("/health")
            replies = await asyncio.gather(*(client.get(f"/ask/n{number}x") for number in range(50)))
            await client.get("/ask/later")
            answered.set()
            await later[0]
            failure = await client.get("/ask/broken", headers={"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"})
        print([reply.status_code for reply in replies].count(200), failure.status_code)
        server.should_exit = True
        await serving

    answered = asyncio.Event()
    if __name__ == "__main__":
        is_serving = True
        asyncio.run(main())
"""


def test_fifty_requests_at_once_each_hold_their_own_spans_and_replay_alone(project, server, web):
    server.answer = obedient
    project.write("service.py", SERVICE)
    project.write("driver.py", DRIVER)
    out, err = record(project, "driver.py")
    assert out.endswith("50 500\n")
    assert err.endswith("crewtui: recorded 52 runs. `crewtui runs` lists them.\n")

    listed = {run["inputs"]["name"]: run for run in runs(project)}
    assert len(listed) == 52
    workspace = Workspace()
    for name, summary in listed.items():
        run = workspace.find_run(summary["run_id"])
        assert (run.label, run.imported) == (f"GET /ask/{name}", True)
        pages = [span.name.rpartition("/")[2] for span in run.spans if span.kind == "request"]
        assert pages == ["rates", f"open-{name}", name, f"close-{name}"]
        steps = [span for span in run.spans if span.kind != "request"]
        assert [span.kind for span in steps] == ["crew", "task", "model", "tool", "model"]
        assert all(name in json.dumps(span.request) and span.exited for span in steps)
        assert summary["cost_usd"] == pytest.approx(sum(span.cost or 0 for span in steps)) != 0
    assert len({summary["inputs"]["ticket"].split()[0] for summary in listed.values()}) == 52

    [broken] = runs(project, "--find", "ab" * 16)
    assert (broken["inputs"]["name"], broken["status"]) == ("broken", "failed")
    assert workspace.find_run(broken["run_id"]).error["message"] == "no such account"
    # That key was sent in a body before a header showed it to be one.
    assert not any(
        b"Zq81hT0kx93LmPw7x" in path.read_bytes() or b"sk-local" in path.read_bytes() for path in files(project)
    )

    server.take(), web.take()
    recorded = workspace.find_run(listed["n7x"]["run_id"])
    replayed = workspace.find_run(project.json("replay", recorded.id)["run_id"])
    assert (server.take(), web.take()) == ([], [])
    assert [span.detail.key for span in replayed.spans] == [span.detail.key for span in recorded.spans]
    [alone, among_others] = (next(span for span in run.spans if span.kind == "tool") for run in (replayed, recorded))
    assert alone.source == "reused"
    assert "objects:service.seen" in among_others.info["stamps"]
