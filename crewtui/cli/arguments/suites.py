"""The commands that try a crew many times."""

from .shared import RUN, Command, tools_option


def add(command: Command) -> None:
    option = command("sample", "sampling.sample_command", "try one task several times, reusing all before it")
    option("task", metavar="TASK", help="its name or number")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)
    option("-n", type=int, default=3, help="tries for each model (default: 3)")
    option("--model", action="append", default=[], metavar="NAME", help="may be repeated")
    option("--expect", metavar="EXPR", help="what a good `result` satisfies, such as '\"4,380\" in result'")
    tools_option(option)
