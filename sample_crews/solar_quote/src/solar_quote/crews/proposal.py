from crewai import Agent, Crew, Process, Task


def proposal_crew(model):
    manager = Agent(
        role="Bid Manager",
        goal="Send out proposals that a board can approve at one sitting",
        backstory="You hand the writing to your team, have it checked, and change nothing that you can't defend.",
        allow_delegation=True,
        llm=model,
    )
    writer = Agent(
        role="Proposal Writer",
        goal="Explain a solar project to people who run a business and have ten minutes",
        backstory=(
            "You lead with the decision that the reader has to make. You use the surveyor's figures as they are, "
            "and you never promise what the brief doesn't support."
        ),
        llm=model,
    )
    checker = Agent(
        role="Claims Checker",
        goal="Keep promises out of proposals unless they can be kept",
        backstory="""You used to handle complaints about mis-sold systems.
You look for estimates that are worded as guarantees.""",
        llm=model,
    )
    proposal = Task(
        name="proposal",
        description=(
            "Write the proposal for {customer} from this brief.\n\n{brief}\n\nNotes from the last review: {notes}"
        ),
        expected_output="A proposal of about a page in Markdown, with the price, the yearly saving and the payback.",
    )
    return Crew(
        name="proposal",
        agents=[writer, checker],
        tasks=[proposal],
        process=Process.hierarchical,
        manager_agent=manager,
    )
