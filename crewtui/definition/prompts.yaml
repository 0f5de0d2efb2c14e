# Every word that the built-in engine says to a model. A crew's `prompt_file` overrides any entry.

hierarchical_manager_agent:
  role: Crew Manager
  goal: Get each task done well by the coworker who is best suited to it.
  backstory: >-
    You lead a team of specialists. You hand them the work rather than doing it yourself, tell them all that they
    need, and check what comes back before you answer.

slices:
  role_playing: "You are {role}. {backstory}\n\nYour goal: {goal}"
  task: "# Task\n{description}"
  expected_output: "# What to deliver\n{expected_output}\n\nReply with the finished work itself, not an account of it."
  context: "# Context\n{context}"
  context_divider: "\n\n---\n\n"
  memory: "# From memory\n{memory}"
  markdown: Format your answer as Markdown.
  json: "Reply with one JSON object and nothing else. It must fit this schema:\n{schema}"
  convert: "Rewrite the text below as one JSON object that fits this schema:\n{schema}\n\n{text}"
  rejected: "# Your last answer was turned down\n{answer}\n\n# What to change\n{feedback}"
  guardrail: >-
    Decide whether the answer below meets this requirement: {requirement}

    Reply with one JSON object, {"valid": true or false, "feedback": "what to change, if anything"}.


    {answer}
  human_feedback: "Press enter to accept this result, or say what to change: "

errors:
  force_final_answer: No more tools can be used. Give your best final answer from what you have.
  unknown_coworker: "Nobody here is called {coworker}. Choose one of: {coworkers}"
  unknown_tool: "There is no tool called {tool}. Choose one of: {tools}"
  bad_arguments: "The arguments don't fit: {problems}"
  tool_failed: "{tool} failed: {error}"

tools:
  delegate_work: >-
    Hand a piece of work to one of your coworkers: {coworkers}. They know only what you write here.
  ask_question: >-
    Ask one of your coworkers a question: {coworkers}. They know only what you write here.
  task: The work to do.
  question: What you want to know.
  context: Every fact that the coworker needs.
  coworker: The coworker's role, exactly as listed.
