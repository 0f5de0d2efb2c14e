name: busy
after_kickoff_callbacks: [{python: tools.report}]
agents:
  a:
    role: Alpha
    goal: Work as the Alpha should.
    backstory: You are careful.
    llm: script/replies.yaml
    tools:
    - python: tools.lookup
      effect: reads
  b:
    role: Beta
    goal: Work as the Beta should.
    backstory: You are careful.
    llm: script/replies.yaml
    tools:
    - python: tools.send
      effect: writes
  c:
    role: Chief
    goal: Work as the Chief should.
    backstory: You are careful.
    llm: script/replies.yaml
    allow_delegation: true
tasks:
- name: left
  description: Do the left step.
  expected_output: One line.
  agent: a
  async_execution: true
- name: right
  description: Do the right step.
  expected_output: One line.
  agent: b
  async_execution: true
- name: join
  description: Do the join step.
  expected_output: One line.
  agent: c
