"""A stock ledger: source records go in, and versioned facts come out."""
