# What the scripted model says. The first rule that fits is used.
price: {input: 2.50, output: 10.00}
rules:
  - {agent: Order Clerk, turn: 1, when: A-1041, tool_calls: [{name: find_order, arguments: {number: A-1041}}]}
  - {agent: Order Clerk, turn: 1, when: A-1042, tool_calls: [{name: find_order, arguments: {number: A-1042}}]}
  - agent: Order Clerk
    when: Two-person tent
    text: The tent was sold 9 days ago at full price, so it can be returned for its price.
  - agent: Order Clerk
    when: Walking boots
    text: The boots were sold 12 days ago on clearance, so they can be exchanged, with no money paid back.
  - agent: Order Clerk
    text: There is no such order.

  - agent: Support Writer
    when: The tent was sold
    text: Of course. Send the tent back within 21 days, and we will pay back what it cost.
  - agent: Support Writer
    when: There is no such order
    text: We can't find that order. Could you check its number?
  - agent: Support Writer
    when: offer a full refund
    text: We are sorry that the boots don't fit. Send them back, and you will have a full refund within the week.
  - agent: Support Writer
    text: We are sorry that the boots don't fit. They were a clearance item, so we will gladly exchange them for your size.
