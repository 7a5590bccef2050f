"""Named mutants in, evidence out: did each one die as its campaign declares?"""
