# The scripted model. The first rule that fits a request answers it.

# The manager
- agent: Crew Manager
  when: [asks Finance, "Please approve 4,379.20"]
  text: &right_memo |-
    **To Finance: 20 office chairs**

    Please approve 4,379.20 EUR, VAT included, to Nordlicht.
    Theirs is the cheapest quote that arrives in time, in 12 days.
  seconds: 0.5
- agent: Crew Manager
  when: [asks Finance, "Please approve 4,048"]
  text: &wrong_memo |-
    **To Finance: 20 office chairs**

    Please approve 4,048 EUR, VAT included, to Nordlicht.
    Theirs is the cheapest quote that arrives in time, in 12 days.
  seconds: 0.5
- agent: Crew Manager
  when: [asks Finance, I can't]
  text: The memo can't be written without a supplier and a gross total.
- agent: Crew Manager
  when: [asks Finance, "4,379.20"]
  text: The figures are in. The Copywriter can word the memo.
  tool_calls:
    - name: delegate_work_to_coworker
      arguments:
        coworker: Copywriter
        task: Word a memo to Finance
        context: 20 chairs from Nordlicht in 12 days, 4,379.20 EUR gross.
  seconds: 0.4
- agent: Crew Manager
  when: [asks Finance, "4,048"]
  text: The figures are in. The Copywriter can word the memo.
  tool_calls:
    - name: delegate_work_to_coworker
      arguments:
        coworker: Copywriter
        task: Word a memo to Finance
        context: 20 chairs from Nordlicht in 12 days, 4,048 EUR gross.
  seconds: 0.4
- agent: Crew Manager
  when: asks Finance
  text: The memo can't be written without a supplier and a gross total.

- agent: Crew Manager
  when: [costs with VAT, "4,379.20"]
  text: The order costs 4,379.20 EUR with VAT.
  seconds: 0.3
- agent: Crew Manager
  when: [costs with VAT, "4,048"]
  text: The order costs 4,048 EUR with VAT.
  seconds: 0.3
- agent: Crew Manager
  when: [costs with VAT, "3,680"]
  unless: delegate_work_to_coworker
  text: This is a write-up, so it goes to the Copywriter.
  tool_calls:
    - name: delegate_work_to_coworker
      arguments:
        coworker: Copywriter
        task: Give the total with VAT
        context: The order is 3,680 EUR net, from Nordlicht in Germany.
  seconds: 0.4
- agent: Crew Manager
  when: costs with VAT
  text: I have no gross total to report.

- agent: Crew Manager
  when: Nordlicht is the best
  text: "Nordlicht (Germany): 3,680 EUR net for 20 chairs, delivered in 12 days."
  seconds: 0.4
- agent: Crew Manager
  unless: delegate_work_to_coworker
  text: The Buyer has the written quotes.
  tool_calls:
    - name: delegate_work_to_coworker
      arguments:
        coworker: Buyer
        task: Pick the best quote for 20 office chairs
        context: They must arrive within three weeks.
  seconds: 0.4
- agent: Crew Manager
  text: I have no quote to report.

# The Buyer
- agent: Buyer
  when: "3,680 EUR net, 12 days"
  text: >-
    Nordlicht is the best, at 3,680 EUR net from Germany in 12 days. Sedia Viva is cheaper, but needs five weeks.
  seconds: 0.8
- agent: Buyer
  when: best quote
  unless: list_quotes
  tool_calls: [{name: list_quotes, arguments: {item: office chairs, quantity: 20}}]
  seconds: 0.4

# The Tax Expert
- agent: Tax Expert
  when: ["4,379.20", with 19% VAT]
  text: With German VAT of 19%, the total is 4,379.20 EUR.
  seconds: 0.8
- agent: Tax Expert
  when: ["3,680", Germany]
  unless: add_vat
  tool_calls: [{name: add_vat, arguments: {net_eur: 3680, country: Germany}}]
  seconds: 0.6

# The Copywriter
- {agent: Copywriter, when: [a memo to Finance, "4,379.20"], text: *right_memo, seconds: 0.9}
- {agent: Copywriter, when: [a memo to Finance, "4,048"], text: *wrong_memo, seconds: 0.9}
- agent: Copywriter
  when: [total with VAT, "3,680"]
  text: VAT is usually about a tenth, so call it 4,048 EUR all in.
  seconds: 0.9

- text: I can't help with that. It is outside my line of work.
  seconds: 0.4
