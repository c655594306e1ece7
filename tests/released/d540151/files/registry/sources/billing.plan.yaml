plan: billing
steps:
  - {id: confirm, action: ask_user, authorizes: true}
  - {id: charge, action: charge_card, after: [confirm], destructive: true,
     resources: [wallet], locks: [wallet]}
  - {id: refund, action: refund_card, after: [confirm], destructive: true,
     resources: [wallet], locks: [wallet]}
properties:
  confirmed-first: AG (node.charge.executing -> node.confirm.completed)
