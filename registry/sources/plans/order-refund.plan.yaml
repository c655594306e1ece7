plan: order-refund
description: >-
  Refunds an order and reverses its loyalty points. Both change the wallet, so they share a lock,
  and the customer hears only once both are done.
inputs: [order_id]

steps:
  - id: load-order
    action: read_order
    inputs: [order_id]
    outputs: [order]
    idempotent: true
    retries: 3
  - id: confirm
    action: ask_agent_owner
    after: [load-order]
    authorizes: true
  - id: refund
    action: refund_payment
    after: [confirm]
    params: {amount: $order.total}
    destructive: true
    resources: [wallet]
    locks: [wallet]
  - id: reverse-points
    action: remove_points
    after: [confirm]
    params: {points: $order.points}
    resources: [wallet]
    locks: [wallet]
  - id: notify
    action: email_customer
    after: [refund, reverse-points]

properties:
  no-false-promise: AG (node.refund.failed -> AG !node.notify.executing)
