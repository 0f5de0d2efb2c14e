"""The commands that try a crew many times."""

from .shared import REPEATED, RUN, Command, at_least, clock_option, tools_option


def add(command: Command) -> None:
    option = command("sample", "sampling.sample_command", "try one task several times, reusing all before it")
    option("task", metavar="TASK", help="its name or number")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)
    option("-n", type=int, default=3, help="tries for each model (default: 3)")
    option("--model", action="append", default=[], metavar="NAME", help="may be repeated")
    option("--expect", metavar="EXPR", help="what a good `result` satisfies, such as '\"4,380\" in result'")
    tools_option(option)

    option = command("test", "suites.test_command", "run a file of cases, paying only for what changed")
    option("cases", nargs="?", metavar="CASES", help="a YAML, CSV or JSON Lines file (default: cases.yaml)")
    option("--target", metavar="TARGET", help="the crew (default: the project that CASES is in)")
    option("--model", **REPEATED, metavar="NAME", help="run each case with this model; may be repeated")
    option("-n", type=at_least(1, int), help="tries for each case and model (default: 1)")
    option("-k", default="", metavar="TEXT", help="only the cases whose names hold TEXT")
    option("--expect", **REPEATED, metavar="EXPR", help="for every case: an expression, or 'judge: SENTENCE'")
    option("--judge", metavar="NAME", help="the model that judges (default: the first --model, or the crew's)")
    option("--jobs", type=at_least(1, int), default=8, metavar="N", help="runs at once (default: 8)")
    option("--fresh", action="store_true", help="draw every answer again")
    option("--record", action="store_true", help="keep recordings in CASES.recordings/, to be committed")
    option("--offline", action="store_true", help="check against the recordings; exit 3 rather than make a live call")
    option("-q", "--quiet", action="store_true", help="draw no progress bar")
    option("--junit", metavar="FILE", help="also write the results as JUnit XML")
    option("--csv", metavar="FILE", help="also write the results as a table")
    option(
        "--max-cost", type=at_least(0, float), metavar="USD", help="start no model call once all runs have spent this"
    )
    option("--max-tokens", type=at_least(0, int), metavar="N", help="the same, in tokens")
    option("--engine", choices=["builtin", "crewai"], help="default: chosen from the target")
    option("--python", metavar="PATH", help="the interpreter that runs the crew")
    tools_option(option)
    clock_option(option)

    option = command("case", "suites.case_command", "turn a run into a case for `crewtui test`")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)
    option("--to", metavar="CASES", help="the file to add it to (default: cases.yaml)")
    option("--name", metavar="NAME", help="default: made from its inputs")
    option("--expect", **REPEATED, metavar="EXPR", help="an expression, or 'judge: SENTENCE'; may be repeated")
