- agent: Alpha
  when: entry for y
  text: Found both.
- agent: Alpha
  tool_calls:
  - name: lookup
    arguments:
      term: x
  - name: lookup
    arguments:
      term: y
- agent: Beta
  when: mail delivered
  text: Told them.
- agent: Beta
  when: the right step
  tool_calls:
  - name: send
    arguments:
      text: first
- agent: Beta
  tool_calls:
  - name: send
    arguments:
      text: second
- agent: Chief
  when:
  - Found both
  - delegate_work
  text: All is joined.
- agent: Chief
  tool_calls:
  - name: delegate_work_to_coworker
    arguments:
      coworker: Beta
      task: Help with this.
      context: ''
- text: Done.
