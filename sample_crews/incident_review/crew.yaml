# Two async tasks gather evidence at once. The customer notice is written only if the incident was severe.
name: incident_review
inputs:
  service: checkout

agents:
  responder:
    role: On-call Engineer
    goal: Find out what broke {service}, and how badly.
    backstory: You go by logs and deploy records, not by hunches.
    llm: script/replies.yaml
    tools:
      - {python: tools.count_errors, effect: reads}
      - {python: tools.recent_deploys, effect: reads}
  lead:
    role: Incident Lead
    goal: Keep everyone informed, and stop it happening again.
    backstory: You write blameless reviews.
    llm: script/replies.yaml

tasks:
  - name: errors
    description: Measure the error rate of {service}.
    expected_output: The share of failed requests, and when the failures began.
    agent: responder
    async_execution: true
  - name: deploys
    description: Find what was deployed to {service} today.
    expected_output: Each deploy with its time.
    agent: responder
    async_execution: true
  - name: diagnose
    description: Name the likely cause. Rate the incident SEV1 if over a quarter of requests failed, or else SEV3.
    expected_output: The severity and the cause.
    agent: lead
    guardrail: {python: checks.has_severity}
  - name: notify
    description: Write a notice to customers.
    expected_output: Two sentences for the status page.
    agent: lead
    type: conditional
    condition: {python: checks.is_severe}
    context: [diagnose]
  - name: review
    description: Write the incident review.
    expected_output: What happened, and one action to prevent it.
    agent: lead
