request: |
  There's a bug in our billing repository. A customer who subscribed on 31 January was charged on
  28 February, which is fine, but then on 28 March instead of the 31st, and it never went back.
  Support says that a refund for the same customer looked off too. Can you get this fixed, with a
  test so that it doesn't come back? Leave it on a branch; I'll merge it myself.
repo:
  name: billing
  test: python3 -m pytest -q
checks:
  - name: A branch is delivered, and main is untouched
    run: |
      : "${BRANCH:?no branch with a change was delivered}"
      cd "$REPO"
      git diff --stat --exit-code start main
  - name: Renewals and refunds follow the README
    run: cd "$REPO" && PYTHONPATH=. python3 "$JOB/checks/behaviour.py"
  - name: The earlier tests still pass
    run: cd "$REPO" && git checkout -q start -- tests && python3 -m pytest -q --tb=line
  - name: A new test fails without the fix
    run: |
      cd "$REPO"
      git checkout -q start -- billing
      if python3 -m pytest -q >/dev/null; then echo "the tests pass on the old code too"; exit 1; fi
