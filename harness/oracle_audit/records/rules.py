"""The sixteen requirements of the oracle review checklist (ORC)."""

RULES = {
    "ORC-001": "authority and limits",
    "ORC-002": "independent judgment",
    "ORC-003": "distinguishable responsibilities",
    "ORC-004": "grammar controls",
    "ORC-005": "path and observation",
    "ORC-006": "checker calibration",
    "ORC-007": "fixed, random, replay",
    "ORC-008": "state minimality",
    "ORC-009": "vocabulary mapping",
    "ORC-010": "failure fidelity",
    "ORC-011": "second formulation",
    "ORC-012": "review evidence",
    "ORC-013": "boundary witness",
    "ORC-014": "controlled-premise handoff",
    "ORC-015": "declared reach",
    "ORC-016": "law-only files",
}
