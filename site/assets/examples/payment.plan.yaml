plan: payment
description: Charges and refunds can touch the wallet at the same time. Step through the run.
steps:
  - {id: confirm, action: ask_user, authorizes: true}
  - {id: charge, action: charge_card, after: [confirm], destructive: true, resources: [wallet]}
  - {id: refund, action: refund_order, after: [confirm], destructive: true, resources: [wallet]}
  - {id: receipt, action: send_email, after: [charge, refund]}
