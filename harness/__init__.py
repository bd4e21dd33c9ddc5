"""A regression harness for LLM classification prompts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.language import keeping_language

if TYPE_CHECKING:
    from harness.analysis.comparison import Comparison as Comparison
    from harness.analysis.comparison import Movement as Movement
    from harness.analysis.disagreements import SampledComparison as SampledComparison
    from harness.analysis.findings import Finding as Finding
    from harness.analysis.ranking import Candidate as Candidate
    from harness.analysis.ranking import Ranking as Ranking
    from harness.analysis.shares import Shares as Shares
    from harness.analysis.summary import Summary as Summary
    from harness.errors import InputError as InputError
    from harness.errors import NoResultError as NoResultError
    from harness.jobs.comparing import compare_runs as compare_runs
    from harness.jobs.improving.searching import improve as improve
    from harness.jobs.in_memory import compare_predictions as compare_predictions
    from harness.jobs.in_memory import score as score
    from harness.jobs.predicting import predict as predict
    from harness.jobs.ranking import rank_runs as rank_runs
    from harness.jobs.running import run_experiment as run_experiment
    from harness.scoring.paired import Difference as Difference
    from harness.scoring.paired import Verdict as Verdict
    from harness.scoring.scores import Scores as Scores
    from harness.search.result import Improvement as Improvement

# Each name is loaded on first use, so that `harness --help` waits for no library.
_HOMES = {
    "compare_predictions": "jobs.in_memory",
    "compare_runs": "jobs.comparing",
    "improve": "jobs.improving.searching",
    "predict": "jobs.predicting",
    "rank_runs": "jobs.ranking",
    "run_experiment": "jobs.running",
    "score": "jobs.in_memory",
    # What they return and raise.
    "Candidate": "analysis.ranking",
    "Comparison": "analysis.comparison",
    "Difference": "scoring.paired",
    "Finding": "analysis.findings",
    "Improvement": "search.result",
    "InputError": "errors",
    "Movement": "analysis.comparison",
    "NoResultError": "errors",
    "Ranking": "analysis.ranking",
    "SampledComparison": "analysis.disagreements",
    "Scores": "scoring.scores",
    "Shares": "analysis.shares",
    "Summary": "analysis.summary",
    "Verdict": "scoring.paired",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    found = getattr(import_module(f"harness.{_HOMES[name]}"), name)
    # Each call speaks the language of its own experiment or runs, whatever an earlier call took up.
    globals()[name] = found if isinstance(found, type) or name[0].isupper() else keeping_language()(found)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
