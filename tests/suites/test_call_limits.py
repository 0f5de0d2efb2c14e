"""The limits that a batch's runs share, on a clock that the test holds."""

from types import SimpleNamespace

from crewtui.debugger.call_limits import CallLimits
from crewtui.runs.plan import Policy


def model_call(agent="Worker", **rates):
    crew = SimpleNamespace(name="crew", info={"facts": {"max_rpm": {"": rates.pop("crew", 99), **rates}}})
    fields = {"name": "gpt", "agent": agent, "exited": None, "failed": False, "tokens": 0, "cost": 1.0}
    return SimpleNamespace(enclosing=lambda kind: crew, run=object(), kind="model", source="live", **fields)


def test_max_rpm_holds_across_runs_for_the_crew_and_for_each_agent():
    now = [0.0]
    limits = CallLimits(Policy(), lambda: now[0])
    agents = ["Poet", "Poet", "Clerk", "Clerk", "Clerk"]
    assert [limits.admit(model_call(each, crew=3, Poet=1)) for each in agents] == [True, False, True, True, False]
    now[0] = 45
    assert limits.seconds_to_next_turn() == 15 and not limits.admit(model_call(crew=3))
    now[0] = 60
    assert limits.admit(model_call("Poet", crew=3, Poet=1))


def test_calls_under_way_count_against_the_budget_at_the_price_of_the_dearest_so_far():
    limits = CallLimits(Policy(max_cost=3), lambda: 0)
    first, lost = model_call(), model_call()
    assert limits.admit(first) and not limits.admit(model_call())
    first.exited = 1
    assert not limits.exhausted()
    assert [limits.admit(call) for call in (model_call(), lost, model_call())] == [True, True, False]
    limits.settle(lost.run)
    assert limits.admit(model_call())
