# The scripted model. The first rule that fits a request answers it.
price: {input: 2.50, output: 10.00}  # in dollars for a million tokens
rules:
  - {agent: Judge, when: never covers, text: PASS. It names the minibar and the policy.}
  - {agent: Judge, text: FAIL. It gives no reason.}

  # convert
  - when: [each receipt in euros, 1 EUR = 0.80 GBP]
    chance: 0.5  # half the time it multiplies by the rate, where it should divide
    text: At 0.80, the room is 160.00 EUR and the taxi is 32.00 EUR.
  - when: [each receipt in euros, 1 EUR = 0.80 GBP]
    text: At 0.80, the room is 250.00 EUR and the taxi is 50.00 EUR.
  - when: [each receipt in euros, GBP]
    tool_calls: [{name: euro_rate, arguments: {currency: GBP}}]
  - {when: [each receipt in euros, "89.00"], text: The train is 89.00 EUR and lunch is 14.50 EUR.}
  - {when: [each receipt in euros, "120.00"], text: The room is 120.00 EUR and the minibar is 18.00 EUR.}

  # receipts
  - {agent: Clerk, when: train 89.00, text: "A train for 89.00 EUR, and lunch for 14.50 EUR."}
  - {agent: Clerk, when: room 120.00, text: "A room for 120.00 EUR, and a minibar for 18.00 EUR."}
  - {agent: Clerk, when: room 200.00, text: "A room for 200.00 GBP, and a taxi for 40.00 GBP."}
  - {when: claim C-101, turn: 1, tool_calls: [{name: list_receipts, arguments: {claim: C-101}}]}
  - {when: claim C-102, turn: 1, tool_calls: [{name: list_receipts, arguments: {claim: C-102}}]}
  - {when: claim C-103, turn: 1, tool_calls: [{name: list_receipts, arguments: {claim: C-103}}]}

  # audit
  - {agent: Auditor, when: 89.00 EUR, text: All is allowed. The total is 103.50 EUR.}
  - {agent: Auditor, when: 18.00 EUR, text: The minibar is left out. The total is 120.00 EUR.}
  - {agent: Auditor, when: 160.00 EUR, text: All is allowed. The total is 192.00 EUR.}
  - {agent: Auditor, when: 250.00 EUR, text: All is allowed. The total is 300.00 EUR.}

  # reply
  - {when: total is 103.50, text: Your claim is approved in full. You will be paid 103.50 EUR.}
  - {when: total is 120.00, text: You will be paid 120.00 EUR. The travel policy never covers a minibar.}
  - {when: total is 192.00, text: Your claim is approved in full. You will be paid 192.00 EUR.}
  - {when: total is 300.00, text: Your claim is approved in full. You will be paid 300.00 EUR.}

  - text: I can't find that claim.
