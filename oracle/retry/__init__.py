"""The oracles of the retry outbox. docs/subjects/retry.md states its law."""
