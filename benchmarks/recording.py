"""What `crewtui record` costs a service, and what many recorded runs cost the commands."""

import contextlib
import functools
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from .bench import CREWTUI, row, timed, within
from .beside_crewai import drawn_after

WORKER = """
    import gc, os, sys, time
    from {runtime} import LLM, Agent, Crew, Task

    CLOCK = getattr(time, os.environ.get("BENCH_CLOCK", "perf_counter"))  # process_time suits a busy machine
    llm = LLM(model="gpt-4o-mini")

    def handle(topic, tasks):
        writer = Agent(role="Writer", goal="Write clearly.", backstory="You are careful. " * 20, llm=llm)
        text = "Write part %d of a report about {{topic}}. " + "Keep to the facts. " * 20
        steps = [Task(description=text % number, expected_output="One line.", agent=writer) for number in range(tasks)]
        return Crew(agents=[writer], tasks=steps).kickoff({{"topic": topic}}).raw

    for number, line in enumerate(sys.stdin):
        if line == "memory\\n":
            gc.collect()
            print("answer", sys.getallocatedblocks(), flush=True)
        else:
            started = CLOCK()
            handle(f"topic {{number}}", int(line))
            print("answer", CLOCK() - started, flush=True)
"""


@contextlib.contextmanager
def worker(project, recorded):
    """Gives a function that sends the worker a line, and returns its answer."""
    command = [*([CREWTUI, "record", "--"] if recorded else []), sys.executable, "worker.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=project.folder, text=True, bufsize=1, **pipes) as process:

        def ask(line):
            print(line, file=process.stdin)
            return float(next(answer for answer in process.stdout if answer.startswith("answer")).split()[1])

        yield ask


def project_on(bench, runtime, name):
    project = bench.project(f"{name}-{runtime}")
    project.write("worker.py", WORKER.format(runtime=runtime))
    return project


def time_added(bench, jobs=200, tasks=4, runtimes=("crewai", "crewtui")):
    """Two warm workers take turns. Each job is a run with a file of its own, so that is part of the cost."""
    for runtime in runtimes:
        project = project_on(bench, runtime, "recorded")
        with worker(project, True) as recorded, worker(project, False) as plain:
            rounds = [(recorded(tasks), plain(tasks)) for _ in range(jobs + 10)][10:]
        ours, alone = (statistics.median(column) / tasks for column in zip(*rounds, strict=True))
        name = "CrewAI" if runtime == "crewai" else "our engine"
        within(f"A task under `record`, in jobs of {tasks} tasks, on {name}", ours, alone, "without it", 1.05)
        bench.server.take()


def memory(bench, kickoffs=5000, runtime="crewai"):
    """The runtime may grow by itself, so the figure is what recording adds to that. The two sides run at once."""
    project = project_on(bench, runtime, "memory")

    def growth(recorded):
        with worker(project, recorded) as ask:
            blocks = []
            for count in (kickoffs // 5, kickoffs - kickoffs // 5):
                for _ in range(count):
                    ask(1)
                    bench.server.take()
                blocks.append(ask("memory"))
        return blocks[1] - blocks[0], blocks[0]

    with ThreadPoolExecutor() as pool:
        (ours, total), (alone, _) = pool.map(growth, (True, False))
    share = (ours - alone) / total
    work = f"Growth in allocated objects under `record`, from kickoff {kickoffs // 5:,} to {kickoffs:,}"
    row(work, f"{ours:+,.0f}", f"without it {alone:+,.0f}", f"{share:+.1%} of all", "flat, within 1%", share <= 0.01)


def with_runs(bench, count):
    """Copies of one real recording, each with inputs of its own."""
    project = project_on(bench, "crewtui", f"listed-{count}")
    with worker(project, True) as ask:
        ask(4)
    [file] = (project.folder / ".crewtui" / "recorded").glob("*.crewlog")
    text = file.read_text("utf-8")
    for number in range(1, count):
        file.with_stem(f"{file.stem}-{number:06}").write_text(text.replace("topic 0", f"topic {number}"), "utf-8")
    return project, timed(project, CREWTUI, "runs", "--find", "none")


def listing(bench, count=10_000):
    (few, _), (many, first) = with_runs(bench, 10), with_runs(bench, count)
    row(f"The first command after {count:,} runs have been recorded", f"{first:.1f} s")
    for command in (["runs"], ["runs", "--find", "topic 7777"], ["show", "--brief"]):
        ours, base = bench.medians(*(functools.partial(timed, each, CREWTUI, *command) for each in (many, few)))
        within(f"`crewtui {' '.join(command)}` with {count:,} recorded runs", ours, base, "ten runs", 2)
    opening = [CREWTUI, "open", "--run", "last"]
    ours, base = bench.medians(*(functools.partial(drawn_after, each, opening, "finished") for each in (many, few)))
    within(f"`crewtui open --run last` with {count:,} recorded runs", ours, base, "ten runs", 2)
