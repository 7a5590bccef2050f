"""A campaign's evidence and a commit in, an ORC audit record out."""
