"""How a check's command is run, so that a failure in it cannot hide."""

import re

_ENDS_IN_A_FILTER = re.compile(r"(?<!\|)\|&?\s*(tail|head|tee|cat)\b[^|)`\n]*$", re.MULTILINE)


def strict(command: str) -> str:
    """Any failing line fails the check, unless the check reads `$?` to judge for itself.

    A pipeline that ends in a filter such as `tail` has the status of what it filters. Any other
    keeps that of its last program, since `app --wrong | grep usage` expects `app` to fail.
    """
    options = ["set -e"] * ("$?" not in command)
    options += ["set -o pipefail"] * bool(_ENDS_IN_A_FILTER.search(command))
    return "; ".join([*options, command])
