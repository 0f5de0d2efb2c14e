"""Random trees of runs, with kills, edits, fresh tries, samples, answers and pruning, and no process."""

import random
from collections import Counter

import pytest

from .support.direct import kill

STEPS = ("model", "read", "named tool", "watched tool", "request")


class Story:
    """A program that changes from run to run, and the world that it writes to."""

    def __init__(self, direct, seed):
        self.direct, self.chance = direct, random.Random(seed)
        self.tasks = {name: [self._step() for _ in range(self.chance.randint(1, 3))] for name in ("a", "b", "c")}
        self.made, self.wanted, self.answers = Counter(), Counter(), []
        self.fuse = -1  # how many more points the program passes before it is killed

    def _step(self):
        return self.chance.choice(STEPS), self.chance.choice("xyz")

    def change(self):
        steps = self.tasks[self.chance.choice(list(self.tasks))]
        at = self.chance.randint(0, len(steps))
        steps[at : at + self.chance.randint(0, 1)] = [self._step()] * self.chance.randint(0, 1)

    def program(self):
        self.wanted.clear()
        self.direct.tasks(**{name: lambda steps=steps: [*map(self._do, steps)] for name, steps in self.tasks.items()})

    def _do(self, step):
        direct, (kind, text) = self.direct, step
        self._pass_a_point()
        self.wanted[step] += 1
        if kind == "model":
            direct.model(text)
        elif kind == "read":
            direct.tool("look", text, lambda: direct.http("GET", "shop", text))
        elif kind == "named tool":
            direct.tool("send", text, lambda: self._write(step))
        elif kind == "watched tool":
            direct.tool("order", text, lambda: [self._post("shop", step), self._pass_a_point()])
        else:
            self._post("mail", step)

    def _post(self, host, step):
        self.direct.http("POST", host, step[1], work=lambda: self._write(step))

    def _write(self, step):
        is_repeat = self.made[step] >= self.wanted[step]
        assert not is_repeat or self.answers[-1:] == ["rerun"], f"{step} was repeated"
        self.made[step] += not is_repeat
        self._pass_a_point()

    def _pass_a_point(self):
        self.answers.clear()
        self.fuse -= 1
        if self.fuse == 0:
            kill()

    def at_stop(self, controller):
        if controller.question.about == "tool" and (choice := self.chance.choice(["reuse", "stub", "rerun", None])):
            self.answers.append(choice)
            controller.answer(choice)


@pytest.mark.parametrize("seed", range(25))
def test_no_write_is_repeated_unasked_and_an_unchanged_replay_does_nothing(direct, seed):
    story, runs = Story(direct, seed), []
    chance = story.chance
    for _ in range(12):
        story.fuse = chance.choice([-1, -1, chance.randint(2, 12)])
        if not runs:
            run = direct.run(story.program)
        else:
            base, options = direct.journal.load(chance.choice([*runs, runs[0], runs[0]]).id), {}
            if chance.random() < 0.4:
                options[chance.choice(["afresh", "sample"])] = chance.choice("abc")
            run = direct.replay(story.program, base, at_stop=story.at_stop, **options)
        if run.status == "finished" and not run.plan.sample and not any(s.info.get("stand_in") for s in run.spans):
            story.fuse = -1
            again = direct.replay(story.program, run)
            assert (again.status, direct.done) == ("finished", [])
            assert [task.span.result for task in again.tasks] == [task.span.result for task in run.tasks]
        if direct.last and chance.random() < 0.25:
            direct.prune(keep=1)
        runs = direct.journal.runs(samples=False)
        if chance.random() < 0.6:
            story.change()
