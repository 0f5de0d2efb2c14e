"""The commands that single out a step: the one that broke a run, or the one that cost most."""

from .shared import REPEATED, RUN, Command, at_least


def add(command: Command) -> None:
    option = command("bisect", "bisecting.bisect_command", "find the step that spoiled a run, by fresh tries")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)
    good = "what a good run satisfies, such as '\"4,380\" in result'; may be repeated, or left out for a crash"
    option("--expect", **REPEATED, metavar="EXPR", help=good)
    option("--max-cost", type=at_least(0, float), metavar="USD", help="for all the tries together")
    option("--max-tokens", type=at_least(0, int), metavar="N", help="the same, in tokens")
    writes = "for a write in a try: give it the recorded result (default), make it, or only say that it succeeded"
    option("--tools", choices=["reuse", "rerun", "stub"], help=writes)
    option("--fresh", action="store_true", help="reuse no try of an earlier bisection")
    option("--target", metavar="TARGET", help="the crew, if it is not where the run had it")

    option = command("profile", "profiling.profile_command", "show where the time, tokens and money went")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)
