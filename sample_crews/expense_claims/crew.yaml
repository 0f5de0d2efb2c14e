# Settles travel claims. It runs with no key, on the scripted model in replies.yaml.
# `crewtui test` tries it on cases.yaml. One case fails by bad luck, and `crewtui bisect` finds the step.
name: expense_claims
inputs:
  claim: C-101

agents:
  clerk:
    role: Clerk
    goal: Get every receipt of a claim on the table, in euros.
    backstory: You copy figures with care, and you look rates up.
    llm: script/replies.yaml
    tools:
      - {python: tools.list_receipts, effect: reads}
      - {python: tools.euro_rate, effect: reads}
  auditor:
    role: Auditor
    goal: Pay what the travel policy allows, and no more.
    backstory: The policy pays for travel, rooms and meals. It never pays for a minibar.
    llm: script/replies.yaml
  writer:
    role: Correspondent
    goal: Tell people plainly what they will be paid.
    backstory: You keep it to two sentences.
    llm: script/replies.yaml

tasks:
  - name: receipts
    description: List the receipts of claim {claim}.
    expected_output: Each receipt with its amount and currency.
    agent: clerk
  - name: convert
    description: Give each receipt in euros.
    expected_output: Each receipt with its amount in EUR.
    agent: clerk
  - name: audit
    description: Apply the travel policy, and total what it allows.
    expected_output: The total in EUR, and whatever is left out.
    agent: auditor
  - name: reply
    description: Tell the claimant what will be paid.
    expected_output: Two sentences at most.
    agent: writer
    context: [audit]
