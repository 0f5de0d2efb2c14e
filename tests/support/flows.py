"""Flows with no CrewAI: a wiring and the calls to make, reported as the adapter reports them."""

import re

from crewtui.capture.spans import OpenSpan


def wiring(text):
    """A line is `name: a & b`, `name: a | b`, or only a name for a start. `-> x y` makes it a router."""
    methods = []
    for line in text.strip().splitlines():
        head, arrow, routes = line.partition("->")
        name, _, listens = map(str.strip, head.partition(":"))
        parts = re.findall(r"\w+", listens)
        condition = {"op": "and" if "&" in listens else "or", "of": parts} if parts[1:] else listens or None
        method = {"name": name, "starts": not listens, "condition": condition, "where": None}
        methods.append(method | {"routes": routes.split() if arrow else None})
    return {"name": "Claims", "methods": methods, "types": None}


def program(outline, calls, **works):
    """`calls` has `name`, or `name>route`. A work returns the fields that it sets."""

    def run():
        for index, (name, _, route) in enumerate(call.partition(">") for call in calls.split()):
            span = OpenSpan(
                "flow", name, {}, facts={"kickoff": 1, "found": {}} | ({} if index else {"outline": outline})
            )

            def work(_request, span=span, name=name, route=route):
                changed = {field: {"value": value} for field, value in works.get(name, dict)().items()}
                heard = [each["name"] for each in outline["methods"] if repr(route) in repr(each["condition"])]
                routing = {"route": route, "listeners": heard, "known_routes": []} if route else {}
                span.facts = {"changed": changed} | routing
                return route or None

            span.run(work)

    return run


CLAIMS = wiring("""
    receive_claim
    read_form: receive_claim
    read_photos: receive_claim
    read_invoice: receive_claim
    look_up_policy: receive_claim
    assemble_file: read_form & read_photos & read_invoice & look_up_policy
    check_complete: assemble_file | read_reply -> complete missing
    ask_customer: missing
    read_reply: ask_customer
    screen_fraud: complete -> clear suspect
    open_case: suspect
    brief_investigator: open_case
    classify: clear -> motor home travel
    price_parts: motor
    book_garage: price_parts
    check_flights: travel
    convert_currency: check_flights
    survey_damage: home
    price_repairs: survey_damage
    price_contents: survey_damage
    total_home: price_repairs & price_contents
    draft_offer: book_garage | convert_currency | total_home | rework
    audit_offer: draft_offer -> rework pay refer
    senior_review: refer
    send_offer: pay
    schedule_payment: pay
    update_ledger: send_offer & schedule_payment
    notify_reinsurer: update_ledger & senior_review
    send_survey: update_ledger
    close_claim: send_survey | brief_investigator
""")
CLAIMS_CALLS = """
    receive_claim read_form read_photos read_invoice look_up_policy assemble_file check_complete>missing ask_customer
    read_reply check_complete>complete screen_fraud>clear classify>home survey_damage price_repairs price_contents
    total_home draft_offer audit_offer>rework draft_offer audit_offer>pay send_offer schedule_payment update_ledger
    send_survey close_claim
"""
