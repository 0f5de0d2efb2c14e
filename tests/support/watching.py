"""A real server under the screen."""

import asyncio
import socket
import sys
from contextlib import asynccontextmanager, closing

import httpx

from crewtui.debugger.workspace import Workspace
from crewtui.runs.plan import Policy
from crewtui.tui.watch_app import WatchApp

from .screen import WIDE, Driver

APP = """
    import os
    import httpx
    from starlette.applications import Starlette
    from starlette.responses import PlainTextResponse
    from starlette.routing import Route
    from {package} import Agent, Crew, Task

    os.environ["SHOP_API_KEY"] = "Zq81hT0kx93LmPw7"
    print("ready with", os.environ["SHOP_API_KEY"])

    def answer(name):
        httpx.post(os.environ["WEB"] + "/page/open-" + name)
        writer = Agent(role="Writer", goal="Write.", backstory="Careful.", llm="{model}")
        order = "Key Zq81hT0kx93LmPw7. SAY Hello {{name}}"
        draft = Task(name="draft", description=order, expected_output="A line.", agent=writer)
        polish = Task(name="polish", description="Polish it for {{name}}.", expected_output="A line.", agent=writer)
        return Crew(agents=[writer], tasks=[draft, polish]).kickoff(inputs={{"name": name}}).raw

    def ask(request):
        if request.path_params["name"] == "nobody":
            raise LookupError("no such customer")
        return PlainTextResponse(answer(request.path_params["name"]))

    app = Starlette(routes=[Route("/ask/{{name}}", ask)])
"""


class Watching(Driver):
    def __init__(self, watch, port):
        self.time, self.watch, self.port = 0.0, watch, port
        self.app = WatchApp(watch, lambda: self.time)

    @property
    def session(self):
        return self.app.session

    @property
    def held(self):
        return sum(each.is_held for each in self.watch.arrivals)

    async def settle(self):
        if self.session.run:
            await asyncio.to_thread(self.session.wait, 60)
        await self.redraw()

    async def redraw(self):
        self.app.sync()
        await self.pilot.pause()

    def ask(self, name):
        return asyncio.create_task(asyncio.to_thread(httpx.get, f"http://127.0.0.1:{self.port}/ask/{name}", timeout=90))

    async def sees(self, text):
        await self.until(lambda: text in self.text)


@asynccontextmanager
async def watching(project, package="crewtui", model="script/replies.yaml", breakpoints=()):
    project.write("replies.yaml", [{"when": "Polish", "text": "A polished line."}, {"text": "A rough line."}])
    project.write("shop.py", APP.format(package=package, model=model))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "shop:app", "--log-level", "critical", "--port", str(port)]
    with closing(Workspace().watch(["uvicorn", "shop:app"], Policy(watched=True))) as watch:
        watch._clock = lambda: 0.0
        for text in breakpoints:
            watch.breakpoints.add(text, saved=False)
        watch.start(command)
        screen = Watching(watch, port)
        async with screen.app.run_test(size=WIDE) as screen.pilot:
            await screen.sees("ready with")
            await screen.until(lambda: is_open(port))
            yield screen


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
