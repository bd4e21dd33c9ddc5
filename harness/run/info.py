"""What run.json holds: what was asked, and how."""

from pydantic import AwareDatetime, Field

from harness.inputs.experiment import Experiment, Section
from harness.inputs.prompt import Prompt
from harness.scoring.parse import READER_VERSION
from harness.version import VERSION

FORMAT = 2


class DatasetFacts(Section):
    file: str
    posts: int
    """How many the file offered. The run has fewer if it was limited."""
    id_column: str | None = None
    slices: tuple[str, ...] = ()
    empty: int = 0
    unlabelled: int = 0


class Correction(Section):
    """The labelled sample with which a corpus run's shares are corrected."""

    run: str
    gold: dict[str, str]
    """By the id of the corpus's item."""
    quoted: int = 0
    """How many of the sample's posts stand in the prompt."""
    tried_before: tuple[str, ...] = ()
    """The runs that tried other prompts on the sample."""
    doubts: tuple[str, ...] = ()
    """Format 1 stored those two facts as English sentences."""


class CorpusJob(Section):
    """What `predict` writes once every post has its answer."""

    output: str
    column_prefix: str
    correction: Correction | None = None


class BatchJob(Section):
    """Marks a run whose missing replies are asked for in batches."""

    folder: str | None = None
    """Where its shards are written. With none, they go to the vendor's Batch API."""


class HoldoutUse(Section):
    """Marks a run that `improve` made on held-out posts."""

    use: int
    """How many prompts those posts have judged, this one included."""
    alpha: float


class RunInfo(Section):
    """The content of run.json. Its paths are relative to the runs folder, the experiment's to its file."""

    format: int = FORMAT
    version: str = VERSION
    """Of the harness that began the run."""
    readers: tuple[int, ...] = (READER_VERSION,)
    """The versions of the reader that read its replies. There are none where labels were imported as they stood."""
    run: str
    created: AwareDatetime
    finished: AwareDatetime | None = None
    items: int
    experiment: Experiment
    experiment_file: str | None = None
    templates: dict[str, str] = Field(default_factory=dict)
    dataset: DatasetFacts
    dataset_set_aside: str | None = None
    """The experiment file's own dataset, where --set changed it. By this `rescore` knows whose labels are meant."""
    fresh: bool = False
    git_commit: str | None = None
    corpus: CorpusJob | None = None
    grid: tuple[str, ...] = ()
    """If it was one of several made at once, the names of them all."""
    holdout: HoldoutUse | None = None
    batch: BatchJob | None = None


def prompt_of(experiment: Experiment, templates: dict[str, str]) -> Prompt:
    assert experiment.prompt is not None
    return Prompt(templates, experiment.prompt, experiment.system, experiment.labels)
