# A manager buys office chairs. The total in its final memo is wrong: `crewtui demo` walks you to the cause.
name: supplier_quotes
process: hierarchical
manager_llm: script/replies.yaml
inputs:
  item: office chairs
  quantity: 20

agents:
  buyer:
    role: Buyer
    goal: Find the cheapest supplier that can deliver in time.
    backstory: You have bought office furniture for ten years, and you trust only written quotes.
    llm: script/replies.yaml
    tools: [{python: tools.list_quotes, effect: reads}]
  tax_expert:
    role: Tax Expert
    goal: Get every tax figure right.
    backstory: You never work a rate out from memory. You look it up.
    llm: script/replies.yaml
    tools: [{python: tools.add_vat, effect: pure}]
  copywriter:
    role: Copywriter
    goal: Write memos that people read to the end.
    backstory: You are quick with words, and totally confident with numbers.
    llm: script/replies.yaml

tasks:
  - name: quotes
    description: Find the best quote for {quantity} {item}, delivered within three weeks.
    expected_output: The supplier, its country, the net price and the delivery time.
  - name: total
    description: Write up what the chosen order costs with VAT.
    expected_output: The gross total in EUR.
  - name: memo
    description: Write a short memo that asks Finance to approve the order.
    expected_output: A memo of a few lines, with the supplier and the gross total.
