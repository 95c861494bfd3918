"""A scripted model, for the demo, tests and benchmarks."""
