"""`harness labels review`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.analysis.findings import findings_json
from harness.analysis.labels.review import RankedDoubts, ReviewSheet, choose_for_review, rank_doubts
from harness.analysis.matching import find_partners
from harness.errors import InputError
from harness.inputs.dataset import Source, load_sheet
from harness.inputs.keys import digest_in
from harness.jobs.labels.origin import dataset_of_run, unused_path
from harness.language import tr
from harness.output.sheet import require_new, write_sheet
from harness.run.posts import Post
from harness.run.store import Store
from harness.run.types import Run, scored


@dataclass(frozen=True)
class Review:
    gold_from: Run
    ranking: RankedDoubts
    sheet: ReviewSheet
    path: Path

    def next_command(self, store: Store) -> list[str]:
        dataset = dataset_of_run(self.gold_from, store)
        output = unused_path(dataset, "reviewed") if dataset else "FILE"
        return ["labels", "merge", str(dataset or "DATASET"), str(self.path), "-o", str(output)]

    def as_json(self) -> dict[str, Any]:
        ranking, sheet = self.ranking, self.sheet
        return {
            "sheet": str(self.path),
            "items": len(sheet.rows),
            "suspects": len(sheet.suspects),
            "random": len(sheet.random),
            "pool": len(ranking.items),
            "outvoted": len(ranking.outvoted),
            "gold_from": self.gold_from.name,
            "models": ranking.models,
            "too_small": ranking.too_small,
            "ranking": [
                {"id": d.item.id, "text": d.item.text, "gold": d.item.gold, "rival": d.rival, "margin": d.margin}
                for d in sheet.suspects
            ],
            **findings_json(ranking.findings),
        }


def review_labels(runs: Sequence[Run], size: int, path: Path, exclude: Sequence[Path], seed: int) -> Review:
    require_new(path)
    runs = list({run.folder.resolve(): scored(run) for run in runs}.values())
    for run in runs:
        run.require_complete()
    # The newest labels are the ones still in use, and a limited run would hide most posts.
    base = max(runs, key=lambda run: (not run.limited, run.info.created))
    answers = [(run, run.posts if run is base else _posts_of(run, base)) for run in runs]
    ranking = rank_doubts(base.items, base.experiment.label_set, answers, seed)
    done = {digest_in(item.key) for file in exclude for item in load_sheet(Source(file)).items if item.gold}
    sheet = choose_for_review(ranking, size, seed, done)
    if not sheet.rows:
        raise InputError(tr("Every post is reviewed already, so there is none to draw."))
    write_sheet(path, *sheet.table(), choices={"label": base.experiment.labels})
    return Review(base, ranking, sheet, path)


def _posts_of(run: Run, base: Run) -> list[Post | None]:
    """The run's post for each of the base's items."""
    partners = find_partners(run, base)
    return [run.posts[partners[at]] if at in partners else None for at in range(len(base.items))]
