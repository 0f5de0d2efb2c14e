from support_triage.crew import SupportTriage

TICKET = "My desk (order A-1042) came more than a week late, and I had to work at the kitchen table. What now?"


def run():
    print(SupportTriage().crew().kickoff(inputs={"ticket": TICKET}))
