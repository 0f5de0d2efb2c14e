import json
from pathlib import Path

from crewai import LLM, Agent
from crewai.flow.flow import Flow, and_, listen, or_, router, start
from pydantic import BaseModel

from .crews.proposal import proposal_crew
from .crews.survey.crew import SurveyCrew

MODEL = "script/replies.yaml"
AREA = ("TA", "BA", "BS", "EX", "DT")
MOST_DRAFTS = 3


class Quote(BaseModel):
    enquiry: str = ""
    site: dict = {}
    grid: str = ""
    survey: str = ""
    brief: str = ""
    proposal: str = ""
    drafts: int = 0
    review_notes: str = "None yet."
    outcome: str = ""


class SolarQuoteFlow(Flow[Quote]):
    @start()
    def read_enquiry(self):
        question = (
            "Take the facts about the site from this enquiry. Answer with one JSON object that has the keys customer, "
            f"kind (commercial or domestic), district, roof_m2, facing, pitch and meter.\n\n{self.state.enquiry}"
        )
        self.state.site = json.loads(LLM(model=MODEL).call(question))

    @router(read_enquiry)
    def triage(self):
        if not self.state.site["district"].startswith(AREA):
            return "out_of_area"
        return "commercial" if self.state.site["kind"] == "commercial" else "domestic"

    @listen(read_enquiry)
    def check_grid(self):
        engineer = Agent(
            role="Grid Engineer",
            goal="Say what the network operator will ask for before a system can be connected",
            backstory="You have filed hundreds of connection applications, and know which ones come back.",
            llm=MODEL,
        )
        self.state.grid = engineer.kickoff(f"What does connecting solar at this site involve?\n{self.state.site}").raw

    @listen("commercial")
    def survey_site(self):
        self.state.survey = SurveyCrew().crew().kickoff(inputs=self.state.site).raw

    @listen(and_(survey_site, check_grid))
    def write_brief(self):
        self.state.brief = f"{self.state.survey}\n\n## Grid connection\n\n{self.state.grid}"

    @listen(or_(write_brief, "revise"))
    def draft(self):
        inputs = {"customer": self.state.site["customer"], "brief": self.state.brief, "notes": self.state.review_notes}
        self.state.proposal = proposal_crew(MODEL).kickoff(inputs=inputs).raw
        self.state.drafts += 1

    @router(draft)
    def review(self):
        verdict = LLM(model=MODEL).call(
            "You sign off proposals. Answer APPROVED, or REVISE and what must change. A proposal has to state its "
            f"price, its payback and anything that could delay it.\n\n{self.state.proposal}"
        )
        if verdict.startswith("APPROVED"):
            return "approved"
        self.state.review_notes = verdict.removeprefix("REVISE").strip(": ")
        return "revise" if self.state.drafts < MOST_DRAFTS else "stuck"

    @listen("approved")
    def publish(self):
        Path("out").mkdir(exist_ok=True)
        Path("out/proposal.md").write_text(self.state.proposal, encoding="utf-8")
        self.state.outcome = "proposal written"
        return self.state.proposal

    @listen("stuck")
    def hand_over(self):
        self.state.outcome = "handed to the sales desk"
        return f"Not approved after {self.state.drafts} drafts: {self.state.review_notes}"

    @listen(or_("domestic", "out_of_area"))
    def refer(self):
        self.state.outcome = "referred"
        return "We fit commercial roofs in the South West only, so we have passed your enquiry to a local installer."


def kickoff():
    SolarQuoteFlow().kickoff(inputs={"enquiry": Path("enquiry.txt").read_text(encoding="utf-8")})
