"""Rewritten prose is set side by side, under the figures and names that changed."""

from rich.cells import cell_len

from crewtui.analysis.rewrites import rewrite, side_by_side

from .support.project import agent, task

OLD = """# Market brief

The European heat pump market reached $14.2 billion in 2025, and Daikin leads it with a share of 21%. Growth slowed \
after Germany cut its subsidy in March.

Installers report waiting lists of 12 weeks, so the main limit is labour rather than demand.

1. Enter through Poland first.
2. Budget 4,048 EUR per installer for training.
"""
NEW = """# Market brief

With a 24% share, Bosch is the leader in a European heat pump market that was worth $14.20 billion last year (2025). \
However, a subsidy cut by Germany in March has held growth back.

Prices should fall by 8%.

Labour, not demand, is what limits sales: waiting lists at installers now run to 16 weeks.

3. Begin in Poland.
4. Budget 4,379.20 EUR per installer for training.
"""


def text_of(side):
    return "".join(text for _, text in side)


def test_changed_figures_and_names_come_first_and_passages_stay_level():
    found = rewrite(OLD, NEW)
    assert [(claim.old, claim.new) for claim in found.claims] == [
        ("21%", "24%"),
        ("12", "16"),
        ("4,048 EUR", "4,379.20 EUR"),
        ("Daikin", "Bosch"),
        ("", "8%"),
    ]
    rows = [(text_of(row.old)[:10], text_of(row.new)[:10]) for row in found.rows]
    assert rows[2:4] == [("", "Prices sho"), ("Installers", "Labour, no")]


def test_a_text_that_was_touched_up_or_added_to_keeps_its_word_diff():
    assert rewrite(OLD, OLD.replace("12", "16").replace("Daikin", "Bosch")) is None
    assert rewrite(OLD, OLD + NEW) is None
    assert rewrite("It costs 3.", "The price is 4.") is None


def test_the_columns_stay_straight_and_inert():
    lines = side_by_side([("日本語 " * 9 + "\x1b[2J", "")], [("x" * 50, "bold")], 43, "dim")
    halves = ["".join(text for text, _ in line).split("│") for line in lines]
    assert {cell_len(left) for left, _ in halves} == {21} and "\x1b" not in repr(halves)
    assert "".join(right.strip() for _, right in halves) == "x" * 50


def test_diff_prints_them(project):
    project.write("crew.yaml", {"agents": {"a": agent("Analyst")}, "tasks": [task("brief", "a")]})
    project.write("replies.yaml", [{"text": OLD}])
    project.cli("run")
    project.cli("replay", "--set", f"brief={NEW}")
    lines = project.cli("diff", "1", "2", code=1).out.splitlines()
    assert lines[2].startswith("  [-21%-]{+24%+}") and any(
        "Installers report" in line and "│ Labour" in line for line in lines
    )


def test_a_figure_is_seen_to_change_although_the_old_one_stands_elsewhere():
    same = "\nThe roof is 12 metres wide, and the offer ends on 31 March 2025."
    claims = rewrite(OLD + same, f"{NEW}It ends on 2 May 2026.{same}").claims
    assert {("12", "16"), ("", "2 May 2026")} <= {(claim.old, claim.new) for claim in claims}
