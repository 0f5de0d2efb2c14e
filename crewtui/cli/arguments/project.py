"""The commands that look after a project."""

from .shared import TARGET, Command, at_least, loading_options


def add(command: Command) -> None:
    option = command(
        "check", "check.check_command", "list a crew's problems and endpoints, with nothing sent or written"
    )
    option("target", nargs="?", metavar="TARGET", help=f"{TARGET}; arguments after -- go to the program")
    loading_options(option)

    option = command("init", "project.init_command", "write a starter crew that runs", reports=False)
    option("folder", nargs="?", default=".", metavar="DIR", help="default: this directory")
    samples = "another sample, such as expense_claims (cases), solar_quote (a Flow) or returns_desk (a web app)"
    option("--sample", default="release_notes", metavar="NAME", help=samples)

    option = command("prune", "project.prune_command", "delete old runs")
    option("--keep", type=at_least(0, int), default=20, metavar="N", help="the newest runs to keep (default: 20)")
