"""Run each from the project's root, as in `python -m benchmarks.speed`. docs/benchmarks.md has the figures."""
