request: |
  This export of our orders is a mess: several people typed into it. Please clean it up as clean.csv,
  with the columns order_id, date, region and amount. I want each order once, dates as YYYY-MM-DD
  (we write the day first), the regions spelled one way, and amounts as plain numbers. Amounts in
  brackets are refunds, so they're negative. Leave out cancelled orders. Then make me a bar chart of
  the total for each region, as PNG or SVG, and tell me which region sold most, and how much.
person:
  answers:
    - about: duplicate|twice|same order
      say: Rows with the same order number are the same order. Keep one.
checks:
  - name: clean.csv has the right orders
    run: python3 "$JOB/checks/sheet.py" table
  - name: There is a chart
    run: python3 "$JOB/checks/sheet.py" chart
  - name: The person is told the best region and its total
    text: chat
    has: ['\bwest\b', '34[, ]?566|34\.6 ?k']
