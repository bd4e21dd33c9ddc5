"""Every sentence that the terminal, the reports, the pictures and the workbook share, with a module for each subject.

Importing a module registers the wording of its findings. `batches`, `ranking` and `search` each serve one command,
which imports them, so that the others start sooner.
"""

from harness.output.wording import check, comparison, confidence, differences, labels, nights, runs, shares

__all__ = ["check", "comparison", "confidence", "differences", "labels", "nights", "runs", "shares"]
