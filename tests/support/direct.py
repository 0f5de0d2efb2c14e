"""Runs with no child process: a Python function opens real spans, and a controller answers them in this thread."""

import json
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace

from crewtui.capture import spans
from crewtui.capture.link import Link
from crewtui.debugger.breakpoints import Breakpoints
from crewtui.debugger.controller import Controller
from crewtui.debugger.forks import afresh_from, replay_plan
from crewtui.debugger.stepping import Pace
from crewtui.replay.declarations import Declarations
from crewtui.runs.plan import Plan, Policy, Sample, Target
from crewtui.store.journal import Journal
from crewtui.store.pruning import prune
from crewtui.wire.protocol import encode


class Ended(BaseException):
    """The run stopped and nothing moved it on, or the program was killed."""


class _DirectLink(Link):
    def __init__(self, at_stop):
        super().__init__()
        self.controller, self.verdicts, self._at_stop = None, {}, at_stop

    def post(self, message):
        self.tell(message)
        while message["id"] not in self.verdicts:
            stop = self.controller.stop
            self._at_stop(self.controller)
            if self.controller.stop is stop and message["id"] not in self.verdicts:
                raise Ended
        answer = Future()
        answer.set_result(self.verdicts.pop(message["id"]))
        return answer

    def tell(self, message):
        self.controller.receive(json.loads(encode(message)))

    def deliver(self, verdict):
        self.verdicts[verdict["id"]] = json.loads(encode(verdict))


class Direct:
    """`done` lists what really ran in the last run, and `question` is what that run stopped to ask."""

    def __init__(self, folder):
        self.folder = folder
        self.journal = Journal(folder / ".crewtui")
        self.last = self.question = None
        self.done, self.replies = [], 0

    def run(self, program, **options):
        return self._launch(program, Plan(Target("script", "main.py", str(self.folder), "builtin")), **options)

    def replay(self, program, base=None, afresh=None, sample=None, inputs=None, **options):
        base = base or self.last
        plan = replace(replay_plan(base), inputs=inputs or base.plan.inputs)
        if task := afresh or sample:
            plan = afresh_from(plan, base, base.find_task(task))
        if sample:
            plan = replace(plan, sample=Sample(f"{sample}#1", None, sorted(plan.cut.kept_tasks)))
        return self._launch(program, plan, **options)

    def prune(self, keep):
        self.journal.close()
        deleted, _ = prune(self.folder / ".crewtui", keep)
        self.journal = Journal(self.folder / ".crewtui")
        self.last = self.journal.load(self.journal.runs(samples=False)[0].id)
        return deleted

    def _launch(self, program, plan, pace=None, breakpoints=(), at_stop=lambda controller: None, **policy):
        run, link, stops = self.journal.begin(plan, "test"), _DirectLink(at_stop), Breakpoints(None)
        for text in breakpoints:
            stops.add(text)
        link.controller = controller = Controller(
            self.journal,
            run,
            link.deliver,
            pace=pace or Pace(),
            breakpoints=stops,
            policy=Policy(**policy),
            declarations=Declarations(str(self.folder)),
            clock=lambda: 0.0,
        )
        self.done, status, real_link, spans.link = [], "finished", spans.link, link
        try:
            program()
        except Ended:
            status = "stopped"
        finally:
            spans.link = real_link
            controller.end(status, None, "")
        self.last, self.question = run if self.journal.is_kept(run) else self.last, controller.question
        return run

    # What a program is made of

    @contextmanager
    def crew(self, *names, parallel=False, **inputs):
        flags = {"agent": None, "is_async": parallel, "conditional": False, "context": None, "where": None}
        tasks = [{"name": name, "description": name, "expected_output": "", **flags} for name in names]
        request = {"process": "sequential", "inputs": inputs, "agents": [], "tasks": tasks}
        span = spans.OpenSpan("crew", "crew", request)
        token = spans.current.set(span)
        try:
            yield
        finally:
            spans.current.reset(token)
        span.run(lambda _: {"raw": "", "json_dict": None})

    def task(self, name, work=lambda: ""):
        request = {"description": name, "expected_output": "", "agent": "Clerk", "context": []}
        return spans.OpenSpan("task", name, request).run(lambda _: {"raw": str(work() or "")})["raw"]

    def tasks(self, **works):
        with self.crew(*works):
            return [self.task(name, work) for name, work in works.items()]

    def model(self, text):
        def work(request):
            self.done.append(asked := request["messages"][0]["content"])
            self.replies += 1
            usage = {"prompt_tokens": 10, "completion_tokens": 0}
            return {"message": {"role": "assistant", "content": f"{asked} {self.replies}"}, "usage": usage}

        request = {"model": "m", "messages": [{"role": "user", "content": text}], "tools": [], "params": {}}
        return spans.OpenSpan("model", "m", request).run(work)["message"]["content"]

    def tool(self, name, argument="", work=None, observed=None, **info):
        span = spans.OpenSpan("tool", name, {"arguments": {"text": argument}}, **info)

        def run(_request):
            self.done.append(f"{name} {argument}".strip())
            span.observed |= observed or {}
            return str((work and work()) or f"{name} did {argument}")

        return span.run(run)

    def http(self, method, target, body="", observed=None, work=lambda: None, **info):
        request = {"via": "http", "action": f"{method} {target}", "body": body}
        effect = "reads" if method == "GET" else "writes"
        span = spans.OpenSpan(
            "request", request["action"], request, effect=effect, target=target, host=target.split("/")[0], **info
        )

        def run(_request):
            self.done.append(f"{method} {target} {body}".strip())
            span.observed |= observed or {}
            work()
            return {"status": "200", "text": f"got {body}"}

        return (span.run(run) or {"text": "stub"})["text"]

    def ask(self, prompt):
        return spans.OpenSpan("human", "input", {"prompt": prompt, "shown": ""}).run(lambda _: "")


def kill():
    raise Ended
