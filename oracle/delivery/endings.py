"""The Stepper's errors in the call model's words, for the drivers."""

ENDINGS = {
    "Fenced: unresolved": "unresolved",
    "Fenced": "fenced",
    "ProtocolError": "protocol",
    "Cancelled": "cancelled",
    "Unavailable: exhausted": "exhausted",
    "CommitUnknown: exhausted": "exhausted",
}


def ending_of(error):
    """`error` reads "Class: message". One that fits no ending is kept, and matches no prediction."""
    return next((ending for start, ending in ENDINGS.items() if error.startswith(start)), error)
