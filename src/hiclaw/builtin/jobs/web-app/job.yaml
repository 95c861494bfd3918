request: |
  We keep double-booking our meeting rooms. Put three agents on a small booking app: one for the
  server, one for the page, and one who tests what the other two made. No database or packages,
  please; keeping bookings in memory is fine for now.

  The page at / has a form to book a room, and shows the bookings with a way to cancel each.
  Our door displays will use the API, so it has to be exactly this, in JSON:

  - POST /api/bookings takes {"room", "title", "start", "end"}, with times like 2030-05-17T09:30.
    It answers 201 with the booking and its "id"; 400 if something is missing or makes no sense;
    409 if the room is taken for any part of that time. Back-to-back meetings are fine. A room is
    any name.
  - GET /api/bookings gives a list of them, earliest first. ?room=NAME gives only that room's.
  - DELETE /api/bookings/ID answers 204, or 404 if there is no such booking.

  Publish it, behind our login, and send me the link.
person:
  approves: [plan, replan, review, publish, put]
checks:
  - name: It is published behind login, and the link was sent
    run: python3 "$JOB/checks/app.py" published
  - name: Three agents worked on it
    run: python3 "$JOB/checks/app.py" team
  - name: The page has a form that uses the API
    run: python3 "$JOB/checks/app.py" page
  - name: Bookings are made, listed and cancelled
    run: python3 "$JOB/checks/app.py" bookings
  - name: Overlaps and nonsense are refused
    run: python3 "$JOB/checks/app.py" refusals
