"""The commands that print a run, or hand it to another program."""

from .shared import RUN, Command


def add(command: Command) -> None:
    option = command("show", "reports.show_command", "print one run's spans and findings")
    option("--all", action="store_true", help="list routine requests and file changes too, as --json always does")
    option("--brief", action="store_true", help="leave out requests and results, and cut each output short")
    option("--span", type=int, metavar="ID", help="print this one span, in full")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)

    option = command("diff", "comparing.diff_command", "compare two runs, first difference first")
    option("old", metavar="A", help="a run's id, an exported file or `last`")
    option("new", metavar="B", help="the run to compare it with")
    option("--stat", action="store_true", help="say only what changed, and by how much")

    option = command("export", "exporting.export_command", "write a run to a file, or send it to your tracing")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)
    option("-o", "--output", metavar="FILE", help="x.crewrun (a recording) or x.html (one page)")
    option(
        "--otlp",
        nargs="?",
        const="",
        metavar="URL",
        help="send it as OTLP over HTTP (default: where the OTEL_EXPORTER_OTLP_* variables point)",
    )
