"""The engine through its Python API, with real litellm and a local server."""

import asyncio
import itertools
import json
import re
import threading
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from crewtui import Agent, ConditionalTask, Crew, CrewError, Process, Task, tool
from crewtui.engine import provider
from crewtui.engine.attempt_threads import start_attempt

from .support.server import Reply
from .support.systems import needs_links

pytestmark = pytest.mark.usefixtures("project")


def worker(role="Worker", **keys):
    return Agent(role=role, goal="Help.", backstory="Careful.", **{"llm": f"openai/{role.lower()}"} | keys)


def job(name="one", agent=None, kind=Task, **keys):
    return kind(name=name, description=f"Do <{name}>.", expected_output="A line.", agent=agent, **keys)


def run(agent=None, **keys):
    agent = agent or worker()
    return Crew(agents=[agent], tasks=[job(agent=agent, **keys)]).kickoff()


def in_turn(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


def delegating(coworker, name="delegate_work_to_coworker"):
    return name, {"coworker": coworker, "task": "The brief.", "question": "The question?", "context": "The facts."}


class Report(BaseModel):
    score: int


@st.composite
def task_mixes(draw):
    """For each task its kind and its listed context, within the rules."""
    kinds = draw(st.lists(st.sampled_from(["sync", "async", "runs", "skips"]), min_size=1, max_size=7))
    kinds[0] = "sync" if kinds[0] in ("runs", "skips") else kinds[0]
    kinds += ["sync"] if kinds[-2:] == ["async", "async"] else []
    mix, waited_for = [], 0
    for index, kind in enumerate(kinds):
        waited_for = waited_for if kind == "async" else index + 1
        allowed = range(min(waited_for, index))
        listed = draw(st.none() | st.lists(st.sampled_from(allowed), unique=True)) if allowed else None
        mix.append((kind, listed))
    return mix


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(task_mixes())
def test_each_task_runs_at_most_once_with_exactly_its_context(server, mix):
    server.requests = []
    server.answer = lambda request: f"[out {re.search(r'<(.)>', request.text)[1]}]"
    agent, tasks = worker(), []
    for index, (kind, listed) in enumerate(mix):
        keys = {"context": None if listed is None else [tasks[source] for source in listed]}
        if kind in ("runs", "skips"):
            keys |= {"kind": ConditionalTask, "condition": lambda _, holds=kind == "runs": holds}
        tasks.append(job(str(index), agent, async_execution=kind == "async", **keys))
    output = Crew(agents=[agent], tasks=tasks).kickoff()

    ran = [index for index, (kind, _) in enumerate(mix) if kind != "skips"]
    expected = {}
    for index in ran:
        kind, listed = mix[index]
        synchronous = [source for source in range(index) if mix[source][0] != "async"]
        sources = listed if listed is not None else synchronous[-1:] if kind == "async" else range(index)
        expected[index] = [source for source in sources if source in ran]
    asked = [
        (int(re.search(r"<(.)>", each.text)[1]), re.findall(r"\[out (.)\]", each.text)) for each in server.requests
    ]
    assert sorted((index, [*map(int, got)]) for index, got in asked) == sorted(expected.items())
    assert [each.raw for each in output.tasks_output] == [f"[out {i}]" if i in ran else "" for i in range(len(mix))]
    assert output.raw == f"[out {ran[-1]}]" and output.token_usage.total_tokens == 120 * len(ran)


def test_async_tasks_and_the_calls_of_one_reply_overlap(server):
    tasks_meet, tools_meet = threading.Barrier(2, timeout=20), threading.Barrier(2, timeout=20)

    async def meet(name: str) -> str:
        await asyncio.sleep(0)
        tools_meet.wait()
        return name

    def answer(request):
        if "<last>" not in request.text:
            tasks_meet.wait()
            return "met"
        return "+".join(request.tool_results) or Reply(calls=[("meet", {"name": "a"}), ("meet", {"name": "b"})])

    server.answer, agent = answer, worker()
    tasks = [job(name, agent, async_execution=True) for name in "ab"] + [job("last", agent, tools=[meet])]
    assert Crew(agents=[agent], tasks=tasks).kickoff().raw == "a+b"


def test_inputs_fill_once_and_leave_the_crew_as_it_was(server):
    agent = worker("{role}", llm="openai/x")
    crew = Crew(agents=[agent], tasks=[Task(description='{a} {{a}} {"k": 1}', expected_output="x", agent=agent)])
    with pytest.raises(CrewError) as raised:
        crew.kickoff({"role": "Poet"})
    assert raised.value.missing_inputs == ["a"] and not server.requests
    for value in ("{role}", 7):
        assert crew.kickoff({"role": "Poet", "a": value}).tasks_output[0].agent == "Poet"
        assert f'{value} {{{value}}} {{"k": 1}}' in server.requests[-1].text


def test_a_copy_shares_no_agent_or_task(server):
    agent = worker()
    first = job("a", agent)
    crew = Crew(agents=[agent], tasks=[first, job("b", agent, context=[first])])
    twin = crew.copy()
    twin.agents[0].role = "Other"
    assert twin.tasks[1].context[0] is twin.tasks[0] is not first
    assert [each.kickoff().tasks_output[1].agent for each in (crew, twin)] == ["Worker", "Other"]


def test_the_managers_rules_hold_in_python():
    boss, hand = worker("Boss"), worker()
    for keys, cause in [
        ({"agents": [hand]}, "manager_llm"),
        ({"agents": [hand, boss], "manager_agent": boss}, "can't be a worker"),
        ({"agents": [hand], "manager_agent": worker("Boss", tools=[len])}, "tools"),
        ({"agents": [hand], "manager_llm": "x", "planning": True}, "--engine crewai"),
    ]:
        with pytest.raises(ValueError, match=cause):
            Crew(tasks=[job()], process=Process.hierarchical, **keys)


@pytest.mark.parametrize("asked", ["Poet", ' "poet"\n', "'POET'", "[Poet, Clerk]"])
def test_the_manager_delegates_by_role(server, asked):
    server.answer = in_turn(Reply(calls=[delegating(asked)]), "A verse.", "Done.")
    agents = [worker("Clerk"), worker("Poet", allow_delegation=True)]
    output = Crew(agents=agents, tasks=[job()], process="hierarchical", manager_llm="openai/boss").kickoff()
    boss, poet, again = server.requests
    assert (poet.model, poet.tools, again.tool_results) == ("poet", [], ["A verse."])
    assert "The brief." in poet.text and "The facts." in poet.text and "<one>" not in poet.text
    assert len(boss.tools) == 2 and output.tasks_output[0].agent == "Crew Manager"


def test_a_tasks_agent_is_the_only_coworker_and_lends_its_tools(server):
    server.answer = in_turn(Reply(calls=[delegating("Clerk"), delegating("Poet")]), Reply(status=400), "Done.")
    poet = worker("Poet", tools=[tool("rhyme")(lambda word: word)])
    Crew(
        agents=[worker("Clerk"), poet], tasks=[job(agent=poet)], process="hierarchical", manager_llm="openai/b"
    ).kickoff()
    unknown, failed = server.requests[-1].tool_results
    assert "rhyme" in server.requests[0].tools and "Choose one of: Poet" in unknown and "HTTP 400" in failed


def test_a_prompt_file_overrides_any_entry(project, server):
    entries = {"hierarchical_manager_agent": {"role": "Chefin"}, "slices": {"task": "Aufgabe: {description}"}}
    project.write("de.json", json.dumps(entries))
    crew = Crew(agents=[worker()], tasks=[job()], process="hierarchical", manager_llm="openai/b", prompt_file="de.json")
    assert crew.kickoff().tasks_output[0].agent == "Chefin" and "Aufgabe: Do <one>." in server.requests[0].text
    project.write("de.json", '{"slices": {"task": "Aufgabe"}}')
    with pytest.raises(CrewError, match=r"de.json:1: `slices.task` must use \{description\}"):
        crew.kickoff()


def test_a_tools_schema_comes_from_its_signature_and_its_failures_go_to_the_model(server):
    runs = []

    def weigh(report: Report, json: bool = False) -> dict:
        """Weigh a report."""
        runs.append(report.score)
        return {"share": 1 / report.score}

    calls = [
        ("weigh", {"report": {"score": "4"}}),
        ("weigh", {"report": {"score": 0}}),
        ("weigh", {}),
        ("weigh", "{no"),
    ]
    server.answer = in_turn(Reply(calls=[*calls, ("ghost", {})]), "Done.")
    run(worker(tools=[len]), tools=[weigh])
    [described] = [each["function"] for each in server.requests[0].body["tools"]]
    assert described["description"] == "Weigh a report." and described["parameters"]["required"] == ["report"]
    assert described["parameters"]["properties"]["json"] == {"type": "boolean", "default": False}
    wanted = [
        '{"share": 0.25}',
        "division by zero",
        "report: Field required",
        "not a JSON object",
        "no tool called ghost",
    ]
    assert all(text in result for text, result in zip(wanted, server.requests[1].tool_results, strict=True))
    assert sorted(runs) == [0, 4]


@pytest.mark.parametrize(("max_iter", "same", "rounds"), [(2, False, 2), (25, True, 5)])
def test_an_endless_loop_is_made_to_answer(server, max_iter, same, rounds):
    numbers, runs = itertools.count(step=not same), []
    server.answer = lambda request: Reply(calls=[("note", {"n": next(numbers)})]) if request.tools else "Forced."
    assert run(worker(max_iter=max_iter, tools=[tool("note")(lambda n: runs.append(n))])).raw == "Forced."
    assert len(runs) == rounds == len(server.requests) - 1


@pytest.mark.parametrize(
    ("effect", "crew_cache", "agent_cache", "runs"),
    [
        (None, None, None, 4),
        ("pure", None, None, 1),
        ("pure", False, None, 4),
        (None, True, None, 1),
        (None, True, False, 4),
        (None, None, True, 2),
    ],
)
def test_the_cache(server, effect, crew_cache, agent_cache, runs):
    seen = []
    server.answer = lambda request: "Done." if len(request.tool_results) == 2 else Reply(calls=[("note", {"n": 1})])
    note = tool("note", effect=effect)(lambda n: seen.append(n))
    agents = [worker(role, tools=[note], cache=agent_cache) for role in "AB"]
    Crew(agents=agents, tasks=[job(each.role, each) for each in agents], cache=crew_cache).kickoff()
    assert len(seen) == runs


def test_max_execution_time_ends_the_task_and_its_loop(server):
    run()  # litellm is loaded, so the time below is the tool's
    release = threading.Event()
    server.answer, server.requests = lambda request: Reply(calls=[("hang", {})]), []
    with pytest.raises(TimeoutError, match="max_execution_time"):
        run(worker(max_execution_time=1, tools=[tool("hang")(lambda: release.wait(20))]))
    release.set()
    time.sleep(0.2)
    assert len(server.requests) == 1


def test_max_rpm_makes_a_request_wait(server, monkeypatch):
    waits = []
    monkeypatch.setattr(
        "crewtui.engine.models.time", type("Clock", (), {"monotonic": lambda: 0, "sleep": waits.append})
    )
    agent = worker()
    Crew(agents=[agent], tasks=[job(name, agent) for name in "abc"], max_rpm=2).kickoff()
    assert waits == [60]


def test_guardrails_run_in_order_and_a_retry_keeps_the_context(server):
    verdicts = ['{"valid": false, "feedback": "Be polite."}', '```json\n{"valid": true}\n```']
    server.answer = in_turn("Earlier.", "bad", "ok", verdicts[0], "ok, please", verdicts[1])
    agent = worker()
    guardrails = [
        lambda output: (True, output.raw.upper()) if "ok" in output.raw else (False, "Say ok."),
        "It is polite.",
    ]
    tasks = [job("a", agent), job("b", agent, guardrails=guardrails)]
    assert Crew(agents=[agent], tasks=tasks).kickoff().raw == "ok, please"
    assert all(text in server.requests[2].text for text in ("Earlier.", "bad", "Say ok."))
    assert "It is polite." in server.requests[3].text and "OK" in server.requests[3].text


def test_a_guardrail_that_runs_out_or_cannot_check_fails_the_run(server):
    with pytest.raises(RuntimeError, match="failed after 1 retries: No"):
        run(guardrail=lambda output: (False, "No."), guardrail_max_retries=1)
    assert len(server.take()) == 2
    server.answer = in_turn("An answer.", Reply(status=401))
    with pytest.raises(provider.ModelError, match="401"):
        run(guardrail="It is polite.")


def test_structured_outputs(project, server):
    server.answer = lambda request: 'Here:\n```json\n{ "score": 7 }\n```'
    output = run(output_json=Report, output_file="deep/report.json", markdown=True)
    assert (output.raw, output.json_dict, output.pydantic) == ('{"score":7}', {"score": 7}, None)
    assert json.loads(project.read("deep/report.json")) == {"score": 7} and "Markdown" in server.requests[0].text
    output = run(output_pydantic=Report)
    assert (output.pydantic, output.json_dict, output["score"]) == (Report(score=7), None, 7)
    server.answer = in_turn("Seven.", '{"score": 7}', "Seven.")
    assert run(output_json=Report, tools=[tool("t")(lambda: 1)]).json_dict == {"score": 7}
    with pytest.raises(ValueError, match="doesn't fit Report"):
        run(output_json=Report)


@pytest.mark.parametrize(
    "name", ["../escape.txt", "/tmp/escape.txt", pytest.param("link/escape.txt", marks=needs_links)]
)
def test_an_output_file_stays_in_the_folder_after_interpolation(project, server, name):
    if "link" in name:
        (project.folder / "link").symlink_to(project.folder.parent)
    agent = worker()
    with pytest.raises(CrewError, match="inside the crew's folder"):
        Crew(agents=[agent], tasks=[job(agent=agent, output_file="{name}")]).kickoff({"name": name})
    assert not server.requests


def test_callbacks_and_hooks_run_in_order(server, capsys):
    events = []
    server.answer = in_turn(Reply(calls=[("t", {})]), "Answer.")
    agent = worker(tools=[tool("t")(lambda: "result")])
    output = Crew(
        agents=[agent],
        tasks=[job("{x}", agent, callback=lambda output: events.append("own"))],
        verbose=True,
        step_callback=lambda step: events.append(type(step).__name__),
        task_callback=lambda output: events.append("crew"),
        before_kickoff_callbacks=[lambda inputs: {"x": "a"}, lambda inputs: {"x": inputs["x"] + "b"}],
        after_kickoff_callbacks=[lambda output: output.model_copy(update={"raw": output.raw + "!"})],
    ).kickoff()
    assert events == ["AgentAction", "AgentFinish", "own", "crew"] and "<ab>" in server.requests[0].text
    assert (output.raw, output.tasks_output[0].raw) == ("Answer.!", "Answer.")
    assert "[Worker] answer: Answer." in capsys.readouterr().err


def test_empty_replies_are_asked_again_and_a_final_answer_mark_is_cut(server):
    server.answer = in_turn(Reply(None), " ", "Thought: hm\nFinal Answer: 42", *[""] * 6)
    assert run().raw == "42"
    with pytest.raises(RuntimeError, match="6 empty replies"):
        run()


def test_assistant_messages_go_back_whole(server):
    server.answer = in_turn(Reply(calls=[("t", {})], extra={"reasoning_content": "Let me see."}), "Done.")
    run(worker(tools=[tool("t")(lambda: 1)]))
    assert server.requests[1].body["messages"][2]["reasoning_content"] == "Let me see."


@pytest.mark.parametrize(("status", "requests"), [(400, 1), (401, 1), (429, 5), (500, 5)])
def test_only_passing_failures_are_retried(server, monkeypatch, status, requests):
    monkeypatch.setattr("crewtui.engine.retries.FIRST_BACKOFF", 0.001)
    server.answer = lambda request: Reply("no luck", status=status)
    with pytest.raises(provider.ModelError, match=f"HTTP {status}.*no luck"):
        run()
    assert len(server.requests) == requests


def test_retry_after_is_obeyed_and_only_successes_count(server):
    server.answer = in_turn(Reply(status=429, headers={"Retry-After": "1"}), "Done.")
    assert run().token_usage.successful_requests == 1
    assert server.requests[1].time - server.requests[0].time >= 1


def test_the_timeout_is_a_real_deadline(server):
    release = threading.Event()
    server.answer = lambda request: str(release.wait(30))
    with pytest.raises(provider.ModelError, match=r"0\.5 s|[Tt]ime"):
        run(worker(llm={"model": "openai/slow", "timeout": 0.5}))
    assert len(server.requests) <= 1

    # The call that was left behind holds up no other, and later calls share a thread.
    server.answer = lambda request: "quick"
    assert run(worker(llm={"model": "openai/quick", "timeout": 20})).raw == "quick"
    release.set()
    threads = {start_attempt(threading.current_thread).result() for _ in range(20)}
    assert len(threads) < 10 and threading.current_thread() not in threads


def test_a_missing_key_and_a_refused_connection_are_named(monkeypatch):
    with pytest.raises(provider.ModelError, match="Set OPENAI_API_KEY"):
        run()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-unused")
    with pytest.raises(provider.ModelError, match=r"connection to 127\.0\.0\.1:9 was refused"):
        run()


def test_a_model_given_as_a_mapping(server):
    run(
        worker(llm={"model": "openai/m", "temperature": 0.2, "api_key": "sk-own", "base_url": server.url}, max_tokens=9)
    )
    [request] = server.requests
    assert (request.body["temperature"], request.body["max_tokens"]) == (0.2, 9)
    assert request.headers["Authorization"] == "Bearer sk-own"


@pytest.mark.parametrize("embedder", [None, {"provider": "openai", "config": {"model": "words"}}])
def test_memory_recalls_an_earlier_run(server, embedder):
    agent = worker()
    crew = Crew(agents=[agent], tasks=[job(agent=agent)], memory=True, embedder=embedder)
    server.answer = in_turn("Otters hold hands.", "Second.", "Third.")
    crew.kickoff()
    crew.kickoff()
    Crew(name="other", agents=[agent], tasks=[job(agent=agent)], memory=True).kickoff()
    assert ["Otters hold hands." in request.text for request in server.requests] == [False, True, False]
    assert bool(server.embedded) == bool(embedder)


def test_without_memory_nothing_is_recalled_or_stored(project, server):
    server.answer = in_turn("Otters hold hands.", "Second.")
    run()
    run()
    assert "Otters" not in server.requests[1].text and not list(project.folder.iterdir())


def test_half_a_character_in_one_answer_does_not_fail_the_next_task(server):
    server.answer, agent = in_turn("half \ud83d", "Done."), worker()
    assert Crew(agents=[agent], tasks=[job(name, agent) for name in "ab"]).kickoff().raw == "Done."
