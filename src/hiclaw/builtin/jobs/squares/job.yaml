request: |
  Please have a Worker make a file squares.txt with the squares of the whole numbers from 1 to 30,
  one number on each line and nothing else.
checks:
  - name: squares.txt is delivered
    file: squares.txt
  - name: It holds the thirty squares
    run: |
      file=$(find . -name squares.txt | head -1)
      diff <(for n in $(seq 30); do echo $((n * n)); done) <(tr -d ' \r' <"${file:?is missing}" | grep .)
