"""Delivery of a stock ledger's changes from an outbox to a view.

`stepper` makes the retry and recovery decisions. `ledger` produces what is delivered, and `sim` runs the
Stepper against memory with chosen faults. docs/subjects/delivery.md states the rules.
"""
