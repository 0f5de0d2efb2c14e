# Turns a list of commits into release notes. It runs with no key, on the scripted model in replies.yaml.
# For a real model, set `llm:` to a name such as openai/gpt-5-mini, or pass --model.
name: release_notes
inputs:
  version: "2.4"

agents:
  maintainer:
    role: Maintainer
    goal: Know what changed in {version}, and whom it affects.
    backstory: You review every commit, and you can tell a breaking change from a chore.
    llm: script/replies.yaml
    tools: [{python: tools.read_commits, effect: reads}]
  writer:
    role: Technical Writer
    goal: Tell users what they gain and what they must do.
    backstory: You write short sentences, and you leave out what users won't notice.
    llm: script/replies.yaml

tasks:
  - name: collect
    description: List the commits of version {version} that users will notice.
    expected_output: One line for each change.
    agent: maintainer
  - name: assess
    description: Decide whether any of these changes breaks existing users.
    expected_output: Each breaking change with its upgrade step, or "Nothing breaks."
    agent: maintainer
  - name: draft
    description: Write the release notes for version {version}.
    expected_output: Notes in Markdown, with breaking changes first.
    agent: writer
    markdown: true
    output_file: out/notes-{version}.md
  - name: announce
    description: Announce the release in one sentence.
    expected_output: One sentence of under 200 characters.
    agent: writer
    context: [draft]
