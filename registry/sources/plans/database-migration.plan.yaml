plan: database-migration
description: >-
  Adds a column, backfills it and drops the old one. A backup and a person's approval come before
  anything destructive, and only the steps that are safe to repeat are retried.
deadline_ms: 7200000

steps:
  - id: backup
    action: snapshot_database
    outputs: [snapshot]
    idempotent: true
    retries: 1
    timeout_ms: 600000
  - id: rehearse
    action: migrate_a_copy
    after: [backup]
    params: {source: $snapshot}
    timeout_ms: 900000
  - id: approve
    action: ask_operator
    after: [rehearse]
    authorizes: true
    timeout_ms: 1800000
  - id: add-column
    action: alter_table
    after: [approve]
    requires_auth: true
    locks: [schema]
    timeout_ms: 60000
  - id: backfill
    action: copy_in_batches
    after: [add-column]
    idempotent: true
    retries: 2
    timeout_ms: 900000
  - id: build-index
    action: create_index
    after: [add-column]
    locks: [schema]
    timeout_ms: 900000
  - id: drop-old-column
    action: drop_column
    after: [backfill, build-index]
    resources: [orders]
    locks: [schema]
    timeout_ms: 60000

properties:
  backed-up-before-dropping: AG (node.drop-old-column.executing -> node.backup.completed)
  can-finish: EF plan.completed
