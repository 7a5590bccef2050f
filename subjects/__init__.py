"""The systems under audit. They are examples, and no part of the installed package."""
