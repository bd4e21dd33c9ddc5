"""A regression harness for LLM classification prompts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.jobs.comparing import compare_runs
    from harness.jobs.in_memory import compare_predictions, score
    from harness.jobs.running import run_experiment

__all__ = ["compare_predictions", "compare_runs", "run_experiment", "score"]

# Loaded on first use, so that `harness --help` waits for no library.
_JOBS = {
    "compare_predictions": "in_memory",
    "compare_runs": "comparing",
    "run_experiment": "running",
    "score": "in_memory",
}


def __getattr__(name: str) -> Any:
    if name not in _JOBS:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(f"harness.jobs.{_JOBS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
