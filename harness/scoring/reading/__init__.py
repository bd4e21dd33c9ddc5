"""The parts of the lenient reader. `lenient.py` puts its rules in order."""
