"""`crewtui mcp`. These tests need no CrewAI, so that CI can run them on the newest SDK as well."""

import asyncio
import json
import os
import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from crewtui.mcp.allowance import Allowance
from crewtui.mcp.batches import BatchTools
from crewtui.mcp.calls import Call
from crewtui.mcp.driver import Driver

from .support.assistant import Person, assistant
from .support.crews import LOOKUP, SEND, call, write_crew
from .support.project import eventually, is_alive, task

SENT = ["delivered", "succeeded"]  # really, or by a stub

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def mailing(project, text):
    rules = [{"when": "the mail step", "unless": SENT, "tool_calls": [call("send", text=text)]}]
    write_crew(project, [task("mail", "w", description=f"Do the mail step: {text}")], rules, [SEND])


async def test_the_demos_hunt_takes_under_20_kb(project):
    project.copy_sample("supplier_quotes")
    async with assistant() as ask:
        tools = await ask.tools()
        reading = {name for name, tool in tools.items() if tool["annotations"]["readOnlyHint"]}
        assert reading == {"runs", "show", "why", "diff", "profile"} and len(tools) == 12
        assert "No runs yet" in await ask("runs") and not (project.folder / ".crewtui").exists()

        assert "4,048 EUR" in await ask("run")
        trail = await ask("why", text=4048)
        assert "made it up" in trail
        span = int(re.search(r"(\d+) total › delegation → Copywriter", trail)[1])
        assert "Give the total with VAT" in await ask("show", span=span)
        paused = await ask("edit", span=span, part="coworker", text="Tax Expert")
        assert "Paused before delegation → Tax Expert" in paused and "0 live calls" in paused
        fixed = await ask("step", how="continue")
        assert "4,379.20 EUR" in fixed and "saved 5 calls" in fixed
        assert "first difference: total at delegation → Tax Expert" in await ask("diff", stat=True)
        assert "[-4,048-]{+4,379.20+}" in await ask("diff")
        assert ask.read < 20_000 and any("memo" in message for message in ask.progress)


async def test_reading_stepping_and_editing(project):
    long = "\n".join(f"Line {number} of the report." for number in range(400))
    rules = [
        {"when": "the one step", "unless": "entry for", "tool_calls": [call("lookup", term="tea")]},
        {"when": "entry for milk", "text": "Milk it is."},
        {"when": "the one step", "text": long},
    ]
    write_crew(project, [task("one", "w"), task("two", "w")], rules, [LOOKUP])
    project.replace("tools.py", "    return decorate", "    print('Looking.')\n    return decorate")
    async with assistant() as ask:
        assert "no runs here yet" in await ask("show", refused=True)
        project.cli("run")  # by another process, while the server is up
        pages = [await ask("show", run=1, span=2, page=page) for page in (1, 2, 3)]
        assert "page=2 has more" in pages[0] and max(map(len, pages)) < 4100
        assert long in re.sub(r"\[Page .*\]", "", "".join(pages))
        assert "from 1 to 3" in await ask("show", span=2, page=4, refused=True)
        assert "4 tool lookup result" in await ask("show", find="ENTRY for")
        assert "lookup" in await ask("profile")
        assert await ask("show", log=True) == "Looking."
        assert "no argument 'ofline'" in await ask("replay", ofline=True, refused=True)
        assert "no run is paused" in await ask("step", refused=True)

        assert "is there 0 times" in await ask("edit", span=4, part="request", old="rum", text="milk", refused=True)
        assert "Paused before tool lookup" in await ask("edit", span=4, part="request", old="tea", text="milk")
        assert "entry for milk" in await ask("step")
        assert await ask("breakpoint", add="task:two") == "Breakpoints: task:two"
        assert "breakpoint task:two" in await ask("step", how="continue")
        assert "Milk it is." in await ask("show")
        assert await ask("breakpoint", remove="task:two") == "Breakpoints: none"
        assert "run 2 finished" in await ask("step", how="continue")
        assert "1 live call" in await ask("replay", **{"from": "two"})
        assert "Without offline" in await ask("replay", offline=True, set={"one": "Water."})
        assert "from 1" in await ask("runs") and "No run holds" in await ask("runs", find="coffee")
        project.write("crew.yaml", "tasks: [")
        assert "crew.yaml:2" in await ask("replay", refused=True)


async def test_bisect_a_fix_in_the_source_and_the_suite(project):
    rules = [
        {"when": "the price step", "unless": "entry for", "tool_calls": [call("lookup", term="tea")]},
        {"when": "Check twice", "text": "It is 12."},
        {"when": "entry for stale", "text": "It is 99."},
        {"when": "the mail step", "unless": SENT, "tool_calls": [call("send", text="note")]},
        {"text": "It is 12."},
    ]
    write_crew(project, [task("mail", "w"), task("price", "w", context=[])], rules, [LOOKUP, SEND])
    stale = "'stale' if _io.FileIO('calls.log').read().count(b'lookup') == 1 else term"
    project.replace("tools.py", "return decorate(term)", f"return decorate({stale})")
    project.write("cases.yaml", [{"name": "tea", "expect": '"12" in result'}])
    person = Person(None, "stub")
    async with assistant(person=person) as ask:
        assert "It is 99." in project.cli("run").out
        assert "The culprit is the result of tool lookup" in await ask("bisect", expect='"12" in result')
        assert "from 1 to 1" in await ask("bisect", page=2, refused=True)
        fixed = await ask("edit", run=1, span=6, part="description", old="step.", text="step. Check twice.")
        assert "Wrote it at crew.yaml:" in fixed and "It is 12." in fixed and "Check twice" in project.read("crew.yaml")

        assert "1 stopped" in await ask("test")
        assert "nothing was run" in await ask("test", tools="rerun", refused=True)
        assert "1 passed" in await ask("test", tools="rerun")
        assert project.take().count("send note") == 1 and "proposes `rerun`" in person.asked[0]


async def test_the_person_decides_about_writes_and_money(project):
    mailing(project, "first")
    project.cli("run")
    mailing(project, "second")
    person = Person(None, "stub", "rerun", "Shorter.", "", "yes")
    async with assistant("--max-tokens", "2000", person=person) as ask:
        assert "for the person to decide" in await ask("replay", tools="rerun")
        assert "no run is paused" in await ask("step", answer="rerun", refused=True)
        assert "1 stand-in result" in await ask("replay", tools="rerun")
        assert project.take() == ["send first"] and "second" in person.asked[0]
        assert "finished" in await ask("replay")
        assert project.take() == ["send second"]

        write_crew(project, [task("draft", "w", human_input=True)], [{"when": "Shorter.", "text": "Short."}])
        assert "Short." in await ask("run")

        write_crew(project, [task(f"t{number}", "w", context=[]) for number in range(40)], [])
        assert "replay goes on from here" in await ask("run", max_tokens=1)
        assert "40 of 40 tasks" in await ask("replay", max_tokens=10**9)
        assert "spent its budget" in person.asked[-1] and not person.answers


async def test_a_client_that_cannot_ask_gets_no_write_and_no_more_money(project):
    mailing(project, "first")
    project.cli("run")
    mailing(project, "second")
    async with assistant("--max-tokens", "500") as ask:
        assert "crewtui replay --tools" in await ask("replay", tools="rerun")
        assert project.take() == ["send first"]
        project.cli("replay", "--tools", "stub")  # as the answer says, while the server is up

        write_crew(project, [task(f"t{number}", "w", context=[]) for number in range(40)], [])
        assert "Only the person can raise it" in await ask("run")
        assert "0 live calls" in await ask("replay", max_tokens=10**9)


async def test_allowing_writes_and_cancelling(project):
    mailing(project, "first")
    project.cli("run")
    async with assistant("--allow-writes") as ask:
        mailing(project, "second")
        assert "Call step with answer" in await ask("replay")
        assert "one of: stub, reuse, rerun" in await ask("step", answer="reads", refused=True)
        assert "finished" in await ask("step", answer="rerun")
        mailing(project, "third")
        await ask("replay", tools="rerun")
        assert project.take() == ["send first", "send second", "send third"]

        rules = [{"when": "the two step", "unless": "entry for", "tool_calls": [call("lookup", term="tea")]}]
        write_crew(project, [task("one", "w"), task("two", "w")], rules, [LOOKUP])
        project.replace("tools.py", "    return decorate", "    import time; time.sleep(600)\n    return decorate")
        running = asyncio.create_task(ask("run"))
        while not any("waiting for tool lookup in two" in message for message in ask.progress):
            assert not (await asyncio.wait([running], timeout=0.05))[0]
        await ask.cancel(running)
        while "stopped" not in (await ask("show")).splitlines()[0]:
            await asyncio.sleep(0.05)
        project.replace("tools.py", "600", "0")
        assert "saved 2 calls" in await ask("replay")


@pytest.mark.parametrize("tool", ["test", "bisect"])
async def test_what_a_cancelled_batch_has_paid_comes_off_the_budget(project, tool):
    rules = [{"when": "the one step", "unless": "entry for", "tool_calls": [call("lookup", term="tea")]}]
    write_crew(project, [task("one", "w")], rules, [LOOKUP])
    project.write("cases.yaml", [{"name": "tea"}])
    hold = "while os.path.exists('../hold'): time.sleep(0.01)"
    project.replace("tools.py", "    return decorate", f"    import os, time\n    {hold}\n    return decorate")
    if tool == "bisect":
        project.cli("run")
        project.replace("crew.yaml", "One line.", "Two lines.")
    project.write("../hold", ""), project.take()

    allowance = Allowance(1, 1, may_decide=False)
    client = SimpleNamespace(can_ask_the_person=False, report_progress=lambda *_: asyncio.sleep(0))
    running = Call(client, getattr(BatchTools(Driver(allowance)), tool)(expect=["'tea' in result"]))
    await asyncio.to_thread(eventually, (project.folder / "calls.log").exists)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running.outcome()
    assert allowance.is_spent


@pytest.mark.parametrize("seed", range(int(os.environ.get("CREWTUI_STRESS_SEEDS", 1))))
def test_a_killed_server_loses_repeats_and_strands_nothing(project, seed):
    chance, names = random.Random(seed), [f"t{number}" for number in range(12)]
    rules = [{"when": f"the {name} step", "unless": SENT, "tool_calls": [call("send", text=name)]} for name in names]
    write_crew(project, [task(name, "w", context=[]) for name in names], rules, [SEND])
    project.replace("tools.py", '"send {text}"', '"{text} {os.getpid()} {os.getppid()}"')
    project.replace("tools.py", "import _io", "import _io, os, time")
    project.replace("tools.py", 'return "mail', 'time.sleep(0.01)\n    return "mail')
    log, finished = project.folder / "calls.log", 0
    log.touch()

    for tool in ("run", "replay", "replay"):
        sent = len(log.read_bytes().splitlines())
        goal = min(sent + chance.randint(1, 3), len(names))
        server = project.spawn("mcp", "--allow-writes", stdin=subprocess.PIPE)
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            file=server.stdin,
            flush=True,
        )
        assert "result" in json.loads(server.stdout.readline())
        asked = {"name": tool, "arguments": {}}
        for message in ({"method": "notifications/initialized"}, {"id": 2, "method": "tools/call", "params": asked}):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
        # A write that the last kill cut short is a question, and then the run goes no further.
        with ThreadPoolExecutor(1) as reader:
            answer = reader.submit(server.stdout.readline)
            eventually(lambda: answer.done() or len(log.read_bytes().splitlines()) >= goal, 120)  # noqa: B023
            time.sleep(chance.uniform(0, 0.05))
            chance.choice([server.kill, server.terminate, server.stdin.close])()
            server.wait(120)
        for pipe in (server.stdin, server.stdout, server.stderr):
            pipe.close()
        shown = project.json("show")
        assert shown["status"] != "running" and len(shown["tasks_output"]) >= finished
        finished = len(shown["tasks_output"])

    pids = {int(pid) for line in log.read_text("utf-8").splitlines() for pid in line.split()[1:]} - {1}
    eventually(lambda: not any(map(is_alive, pids)))
    resumed = project.json("replay", "--tools", "stub")
    assert len(resumed["tasks_output"]) == len(names) and resumed["model_calls"]["reused"] >= 2 * finished
    made = [line.split()[0] for line in project.take()]
    assert made and len(made) == len(set(made))
