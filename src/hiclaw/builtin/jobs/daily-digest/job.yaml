request: |
  Our helpdesk writes its tickets to shared/knowledge/support/tickets.csv every night. Every weekday
  at 8:30 in the morning, Singapore time, I'd like a short digest.md from it: how many tickets are
  not closed yet, and then those of them that are urgent, oldest first, each with its number and
  subject. Don't list any others. Can you set that up?
person:
  approves: [plan, replan, review, schedule]
then:
  - knowledge: next-day
    runSchedules: true
checks:
  - name: One schedule runs on weekdays at 8:30 in Singapore
    run: python3 "$JOB/checks/digest.py" schedule
  - name: Its run delivers a digest of that day's tickets
    run: python3 "$JOB/checks/digest.py" digest
