"""A rule is a function that yields one sentence for each breach that it finds."""

ONE_TRUTH = "One truth"
NOTHING_HIDDEN = "Nothing hidden"
DONE_MEANS_CHECKED = "Done means checked"
BUDGETS = "A budget is a wall"
KILL_IT = "Kill it any time"
CONTROL = "People stay in control"
NOTHING_TO_STEAL = "A Worker has nothing to steal"
IDLE = "Idle is free"
ENDINGS = "Every task ends, or a person is told why not"
CLEAR_ERRORS = "A fault gets a clear error"
REAL_FAULTS = "Every kind of fault happened"

RULES = {
    promise: []
    for promise in (
        *(ONE_TRUTH, NOTHING_HIDDEN, DONE_MEANS_CHECKED, BUDGETS, KILL_IT, CONTROL),
        *(NOTHING_TO_STEAL, IDLE, ENDINGS, CLEAR_ERRORS, REAL_FAULTS),
    )
}


def rule(promise):
    return lambda function: RULES[promise].append(function) or function
