- turn: 1
  tool_calls: [{name: refund, arguments: {order: 17}}]
- text: Order 17 is refunded.
