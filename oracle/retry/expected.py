"""What the models share: the state that follows from the fate of each transaction."""

START_MS = 1_000_000
DELAYS_MS = (1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000, 60_000)
PENDING, FULFILLED = "pending", "fulfilled"
# The message of each kind of error that the provider raises.
MESSAGES = {
    "auth": "HTTP 401 Unauthorized",
    "ordinary": "temporary connection failure",
    "abort": "request aborted",
    "bad-request": "HTTP 400 Bad Request",
    "forbidden": "HTTP 403 Forbidden",
    "unprocessable": "HTTP 422 Unprocessable",
    "not-found": "HTTP 404 Not Found",
    "permanent": "validation rejected",
}
# The error with which each fault of the hook rejects the row's caller.
FAULT_ERRORS = {
    "throw": "hook error",
    "null": "TypeError",
    "zero": "TypeError",
    "one": "TypeError",
    "promise": "TypeError",
}


def changes_of(transaction):
    """Each transaction writes a row of its own and one that all share, which shows their order."""
    return {transaction: "written", "latest": transaction}


def state(calls, fates, *, retries=0, stored=None, halted=None):
    """`fates` is in the order of commit: pending, fulfilled, or the label of the rejecting error.

    The outbox holds the pending transactions, unless `stored` names others. `retries` is the head's count.
    """
    pending = [name for name, fate in fates.items() if fate == PENDING]
    fulfilled = [name for name, fate in fates.items() if fate == FULFILLED]
    return {
        "provider calls": calls,
        "outbox": [
            (name, retries if name == "head" else 0) for name in (pending if stored is None else stored)
        ],
        "callers": {name: {fate} for name, fate in fates.items()},
        "collection": {key: value for name in fulfilled + pending for key, value in changes_of(name).items()},
        "server": [changes_of(name) for name in fulfilled],
        "halted": halted,
    }
