request: |
  I need a small script, hours.py, for timesheets like this one. `python3 hours.py FILE` should print
  the hours for each client as CSV, with the columns client and hours. An entry that ends earlier
  than it starts went past midnight. Only entries marked as billable count. Standard library only.
then:
  - when: working
    say: |
      Sorry, change of plan for hours.py. The invoicing tool wants JSON, not CSV: one object that maps
      each client to its hours, as a number. And round each entry up to a quarter of an hour before
      adding. The rest stays as I said.
checks:
  - name: hours.py is delivered
    file: hours.py
  - name: It follows the change, and keeps the rest
    run: python3 "$JOB/checks/hours_check.py"
