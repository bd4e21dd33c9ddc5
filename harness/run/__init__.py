"""Records, the run folder and the runner."""
