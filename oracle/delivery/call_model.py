"""Which call a step makes next, as a table of moves. Both delivery oracles predict from it.

The Stepper nests retry loops and exception handlers. This is one flat walk, so the two share no shape.
"""

from collections import Counter

# For each operation and reply: the next operation, or how the step ends.
MOVES = {
    "pending": {"success": "publish", "nothing": "idle", "unavailable": "pending"},
    "publish": {"success": "receipt-write", "unavailable": "publish", "unknown": "publish"},
    "receipt-write": {"success": "completed", "unavailable": "receipt-write", "unknown": "receipt-read"},
    "receipt-read": {
        "committed": "completed",
        "absent": "receipt-write",
        "ahead": "fenced",
        "behind": "fenced",
        "unavailable": "receipt-read",
    },
    "view-write": {"success": "completed", "unavailable": "view-write", "unknown": "view-read"},
    "view-read": {
        "committed": "completed",
        "absent": "view-write",
        "ahead": "fenced",
        "behind": "fenced",
        "stopped-before": "protocol",
        "stopped-after": "protocol",
        "unavailable": "view-read",
    },
}
FINAL_REPLIES = ("fenced", "protocol", "cancelled")
FIRST_CALL = {"relay": "pending", "view": "view-write"}
RECOVERY_READS = ("receipt-read", "view-read")
WAIT_AFTER_TRY = {1: 100, 2: 200}


def follow(role, world):
    """Walk the table against a world that has `call`, `wait` and `cancelled`. Return the ending."""
    operation, tries = FIRST_CALL[role], Counter()
    while not world.cancelled:
        if tries[operation]:
            world.wait(WAIT_AFTER_TRY[tries[operation]])
        tries[operation] += 1
        reply = world.call(operation)
        following = reply if reply in FINAL_REPLIES else MOVES[operation][reply]
        if following not in MOVES:
            return following
        if reply == "unknown" and following in RECOVERY_READS:
            tries[following] = 0
        if tries[following] == 3:
            return "unresolved" if following in RECOVERY_READS else "exhausted"
        operation = following
    return "cancelled"
