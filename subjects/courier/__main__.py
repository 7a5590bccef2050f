"""Deliver one parcel twice under five schedules, and print a line of JSON for each."""

import json

from subjects.courier import CrashPoint, Mode, Parcel, simulate

PARCEL = Parcel("parcel-A", "{}", time=0)
SCHEDULES = (
    (Mode.AFTER, None),
    (Mode.AFTER, CrashPoint.AFTER_EFFECT),
    (Mode.BEFORE, CrashPoint.BEFORE_EFFECT),
    (Mode.SINK, CrashPoint.BEFORE_EFFECT),
    (Mode.SINK, CrashPoint.AFTER_EFFECT),
)

if __name__ == "__main__":
    for mode, crash in SCHEDULES:
        run = simulate(mode, crash, PARCEL, PARCEL)
        effects = len(run.sink.effects())
        print(json.dumps({"mode": mode, "crash": crash or "none", "effects": effects, "trace": run.trace}))
