"""What is said of requests that are answered later."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.foreign import retold
from harness.language import tr, trn
from harness.run.batch.intake import Taken
from harness.text import excerpt, listing


def of_results(taken: Taken) -> list[str]:
    if not (taken.answered or taken.refused or taken.failed or taken.doubted):
        return [tr("These files hold no new result.")]
    sentences = [trn("Stored {n:,} answer.", "Stored {n:,} answers.", taken.answered)]
    if taken.refused:
        sentences.append(
            trn(
                "{n:,} request kept failing while others passed, and is stored as refused.",
                "{n:,} requests kept failing while others passed, and are stored as refused.",
                taken.refused,
            )
        )
    if taken.failure:
        error = retold(taken.failure.reply.error or tr("an empty reply"))
        sentences.append(
            trn("{n:,} request failed ({error}).", "{n:,} requests failed, as with: {error}", taken.failed, error=error)
        )
    if taken.notice:
        sentences.append(
            trn(
                '{n:,} reply looks like a notice and no answer, so it is not scored: "{text}"',
                '{n:,} replies look like a notice and no answer, so they are not scored: "{text}"',
                taken.doubted,
                text=excerpt(taken.notice, 200),
            )
        )
    return sentences


def of_shards(written: Sequence[Path], awaited: Mapping[Path, int], resume: str, held_by_budget: bool) -> list[str]:
    sentences = []
    if written:
        count, files = sum(awaited.get(path, 0) for path in written), _files(written)
        sentences.append(trn("Wrote {n:,} request to {files}", "Wrote {n:,} requests to {files}", count, files=files))
    if held_by_budget:
        sentences.append(tr("model.budget may not cover more. The rest follow once results show what a request costs."))
    if earlier := [path for path in awaited if path not in written]:
        sentences.append(
            trn(
                "{n:,} result is still to come from {files}",
                "{n:,} results are still to come from {files}",
                sum(awaited[path] for path in earlier),
                files=_files(earlier),
            )
        )
        sentences.append(tr("If those are lost: {resume} --batch-files DIR, or --live to ask directly.", resume=resume))
    sentences.append(tr("Once a batch runner has answered them: {resume} --results FILE...", resume=resume))
    return sentences


def of_batches(run: str, awaited: int, missing: int, resume: str) -> str:
    return tr(
        "The run {run} has no scores yet: {missing:,} requests are unanswered, and {awaited:,} of them are with the "
        "vendor. Fetch the results with: {resume}",
        run=run,
        missing=missing,
        awaited=awaited,
        resume=resume,
    )


def _files(paths: Sequence[Path]) -> str:
    if len(paths) == 1:
        return str(paths[0])
    names = listing((path.name for path in paths), 3)
    return tr("{count:,} files in {folder}: {names}", count=len(paths), folder=paths[-1].parent, names=names)
