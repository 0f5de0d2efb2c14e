find_facts:
  description: >
    Look up the order in this ticket, and work out how many days late it was: {ticket}
  expected_output: The item, its price, the shipping fee and the days of delay.
  agent: investigator

decide_refund:
  description: >
    Apply the policy. A late delivery earns back the shipping fee. From seven days late,
    it also earns 10% of the price.
  expected_output: The refund in euros, with the sum behind it.
  agent: investigator

write_reply:
  description: >
    Answer the customer, who wrote: {ticket}
  expected_output: An email of under 120 words.
  agent: correspondent
  output_file: out/reply.md

file_note:
  description: Note the case for the accounts team.
  expected_output: One line with the order and the amount to pay back.
  agent: investigator
  context: [find_facts, decide_refund]
