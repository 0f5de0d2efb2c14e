from crewtui.debugger.suites import suite

from ..suites.test_suites import bookings, trips
from ..support.screen import opened


async def test_the_grid_shows_last_time_runs_the_cases_and_opens_a_run(project, look, monkeypatch):
    monkeypatch.setattr(suite, "seconds_of", lambda run: 2.4)
    trips(project, Oslo=["'Oslo' in result", "len(result) < 20", "'lookup' in tools"])
    project.replace("crew.yaml", "agents:", "inputs: {city: Rome}\nagents:")
    project.write("terse.yaml", project.read("replies.yaml"))
    project.cli("test", "--model", "script/replies.yaml", "--model", "script/terse.yaml", "--jobs", 1)
    project.replace("terse.yaml", "Visit Oslo.", "Go north, and take a [b]warm[/b] coat.")
    project.cli("test", "--model", "script/replies.yaml", "--model", "script/terse.yaml", "--jobs", 1, code=1)
    async with opened() as screen:
        await screen.press("t")
        await look(screen, "grid", light=True)
        await screen.press("enter")
        assert screen.session.run.plan.model == "script/terse.yaml" and screen.app.screen is screen.app.main

        project.write("terse.yaml", project.read("replies.yaml"))
        await screen.press("t", "r")
        await screen.until(lambda: "4 passed · 1 better · 0 live calls" in screen.text)


async def test_a_run_becomes_a_case_and_the_grid_asks_before_a_write(project, web, look):
    bookings(project)
    (project.folder / "cases.csv").unlink()
    project.cli("run", "-i", "city=Rome")
    async with opened(run="last") as screen:
        await screen.press("t")
        assert "no cases.yaml here yet" in screen.text
        await screen.press("C")
        await screen.type("'booked' in result")
        await look(screen, "new_case", wide=False)
        await screen.press("enter")
        project.write("cases.yaml", project.read("cases.yaml") + "- inputs: {city: Oslo}\n")
        await screen.press("t", "r")
        await screen.until(lambda: "in the cases?" in screen.text)
        await screen.press("enter")
        await screen.until(lambda: "2 passed" in screen.text)
        assert web.take() == ["POST /book/Rome"]
