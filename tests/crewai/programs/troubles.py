"""For each finding, a task named after it that triggers it, and a near miss."""

import contextlib

from crewai.tasks.conditional_task import ConditionalTask
from crewai.tools import tool
from kit import agent, crew, price, task

TEA = 'CALL price {"item": "tea"}'


@tool("fetch")
def fetch(page: str) -> str:
    """The text of a page."""
    if page == "broken":
        raise ConnectionError("the line is down")
    return {"gone": "502 Bad Gateway", "article": "How we fixed our 502 Bad Gateway"}[page]


def solo(name, description, **keys):
    crew(task(name, description, agent=agent(tools=[price, fetch], **keys))).kickoff()


def managed(name, description):
    work = task(name, description, agent=None)
    crew(work, agents=[agent("Poet")], process="hierarchical", manager_llm="gpt-4o").kickoff()


def delegate(coworker, work="Rhyme."):
    return f'CALL delegate_work_to_coworker {{"coworker": "{coworker}", "task": "{work}", "context": "None."}}'


def rejecting(times):
    verdicts = iter([False] * times + [True])
    return lambda output: (True, output.raw) if next(verdicts) else (False, "Shorter.")


managed("manager-never-delegated", "Answer alone.")
managed("unknown-coworker", delegate("Ghost"))
managed("miss: delegated", delegate(" POET "))
solo("bad-tool-arguments", 'CALL price {"thing": "tea"}')
solo("tool-loop", f"{TEA} {TEA} {TEA}")
solo("miss: twice", f"{TEA} {TEA}")
solo("forced-answer", f'{TEA} CALL price {{"item": "jam"}}', max_iter=1)
solo("miss: within its rounds", TEA, max_iter=2)
crew(task("tool-call-as-text", r"SAY It costs 3.\n<tool_call>price</tool_call>")).kickoff()
crew(task("miss: speaks of action", "SAY Our next Action: rest.")).kickoff()
solo("tool-error", 'CALL fetch {"page": "broken"}')
solo("tool-error: page", 'CALL fetch {"page": "gone"}')
solo("tool-error: unknown", 'CALL teleport {"to": "Leeds"}')
solo("miss: article", 'CALL fetch {"page": "article"}')
first = task("miss: first")
listed = task("miss: listed context", async_execution=True, context=[first])
crew(first, task("empty-context", async_execution=True), listed, task("miss: last")).kickoff()
solo("context-near-limit", "BULKY")
solo("miss: roomy", "BULKY", llm="gpt-4.1")
solo("truncated-reply", "RAMBLE")
crew(task("unfilled-placeholder", "About {topic}.")).kickoff()
crew(task("miss: filled", "About {topic}.")).kickoff({"topic": "tea"})
crew(task("guardrail-retries", guardrail=rejecting(1)), task("miss: passed", guardrail=rejecting(0))).kickoff()
for name, holds in [("result-from-earlier-task", False), ("miss: condition met", True)]:
    crew(task("miss: opener"), task(name, kind=ConditionalTask, condition=lambda _, holds=holds: holds)).kickoff()
managed("miss: coworker fails", delegate("Poet", r"F\u0041IL"))
with contextlib.suppress(Exception):
    crew(
        task("miss: async fails", "FAIL", agent=agent(max_retry_limit=0), async_execution=True), task("never")
    ).kickoff()
solo("miss: after the failure", "Carry on.")
