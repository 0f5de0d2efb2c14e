"""One crew for each of CrewAI's features. What the program sees of them goes to seen.json."""

import asyncio
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from crewai import LLM, BaseLLM, Crew
from crewai.flow.flow import Flow, listen, start
from crewai.tasks.conditional_task import ConditionalTask
from crewai.tools import BaseTool, tool
from crewai.utilities.rpm_controller import RPMController
from kit import agent, crew, log, price, task
from pydantic import BaseModel

RPMController._wait_for_next_minute = lambda controller: log("waited for max_rpm")
seen = {"argv": sys.argv[1:]}
TEA, JAM = 'CALL price {"item": "tea"}', 'CALL price {"item": "jam"}'


class Verdict(BaseModel):
    score: int


class Parrot(BaseLLM):
    def call(self, messages, tools=None, callbacks=None, available_functions=None, **options):
        log("parrot")
        return "Final Answer: Pretty Polly"

    def supports_function_calling(self):
        return False


class Stamp(BaseTool):
    name: str = "stamp"
    description: str = "Stamps a parcel."
    ink: str = "red"

    def _run(self, parcel: str) -> str:
        log(f"stamp {parcel}")
        return f"{parcel} in {self.ink}, {price.run(item=parcel)['item']}"


@tool("shelf")
def shelf(place: int):
    """What stands there."""
    return ['{"jam": 1}', "7", 7, "tea", None, Verdict(score=7), "<a:b> c"][place]


class Errand(Flow):
    @start()
    def shop(self):
        return price.run(item="salt")["euros"][0]

    @listen(shop)
    def report(self, euros):
        return crew(task("in_flow", f"Errand {euros} SAY done")).kickoff().raw


def run(name, *tasks, inputs=None, **keys):
    output = crew(*tasks, name=name, **keys).kickoff(inputs)
    seen[name] = [output.raw, output.json_dict, repr(output.pydantic), output.token_usage.total_tokens]


def second_time_lucky(output):
    seen["guarded"] = seen.get("guarded", 0) + 1
    return (True, output.raw.upper()) if seen["guarded"] > 1 else (False, "Louder.")


run("cached", task("cached", f"{TEA} {JAM} {TEA}", agent=agent(tools=[price])), cache=True, verbose=True)
stamper = agent(tools=[Stamp(ink="blue", max_usage_count=1)], step_callback=lambda step: log("step"))
run("limited", task("limited", 'CALL stamp {"parcel": "box"} CALL stamp {"parcel": "tube"}', agent=stamper))
run("final", task("final", 'CALL stamp {"parcel": "bag"}', agent=agent(tools=[Stamp(result_as_answer=True)])))
run("custom", task("custom", agent=agent(llm=Parrot(model="parrot"))))
run("streamed", task("streamed", agent=agent(llm=LLM(model="gpt-4o", stream=True, temperature=0.25))))
run("pydantic", task("pydantic", 'SAY {"score": 7}', output_pydantic=Verdict))
run("converted", task("converted", "SAY seven", output_json=Verdict, agent=agent(tools=[price]), output_file="v.json"))
run("guarded_crew", task("guarded", guardrail=second_time_lucky), task("judged", guardrail="It is polite."))
run("planned", task("planned"), planning=True, planning_llm="gpt-4o")
run("paced", task("first"), task("second"), max_rpm=1, task_callback=lambda output: log(f"done {output.name}"))
run("timed", task("timed", TEA, agent=agent(tools=[price], max_execution_time=60)))
run(
    "branches",
    task("left", "Left.", async_execution=True),
    task("right", "Right.", async_execution=True),
    task("joined"),
    task("unmet", kind=ConditionalTask, condition=lambda output: False),
    task("met", kind=ConditionalTask, condition=lambda output: output.raw == ""),
)
order = '{"coworker": "poet", "question": "Why?", "context": "Tea."}'
managed = task("managed", f"CALL ask_question_to_coworker {order}", agent=None)
run("managed", managed, agents=[agent("Poet")], process="hierarchical", manager_llm="gpt-4o")
run("asked", task("asked", "About {topic}. SAY draft", human_input=True), inputs={"topic": input("Topic? ")})

each = crew(task(None, "Greet {name}.", agent=agent("{name} Fan"))).kickoff_for_each([{"name": "Ann"}, {"name": "Bo"}])
seen["each"] = [output.raw for output in each]
with ThreadPoolExecutor() as pool:
    seen["threads"] = list(pool.map(lambda name: crew(task(name, f"Be {name}.")).kickoff().raw, ["north", "south"]))
seen["flow"] = Errand().kickoff()
seen["own_calls"] = [repr(shelf.run(place=place)) for place in range(7)]
try:
    shelf.run(place=9)
except LookupError as error:
    seen["own_error"] = str(error)
seen["alone"] = agent("Loner").kickoff("Speak.").raw


async def side_by_side():
    kickoff = getattr(Crew, "akickoff", Crew.kickoff_async)
    crews = [crew(task(name, f"Go {name}. {TEA}", agent=agent(tools=[price]))) for name in ("east", "west")]
    return [output.raw for output in await asyncio.gather(*map(kickoff, crews))]


async def racing():
    late = crew(task("late"), before_kickoff_callbacks=[lambda inputs: time.sleep(0.1)])
    await asyncio.gather(late.kickoff_async(), crew(task("prompt")).kickoff_async())


asyncio.run(racing())
seen["async"] = asyncio.run(side_by_side())
Path("seen.json").write_text(json.dumps(seen))
