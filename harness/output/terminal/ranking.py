"""A ranking, and the estimate of a grid, in the terminal."""

from collections.abc import Sequence

from rich.cells import cell_len

from harness.analysis.ranking import Candidate, Ranking
from harness.language import tr, trn
from harness.output.terminal.console import Page
from harness.output.wording import figures
from harness.output.wording import ranking as words
from harness.output.wording.findings import sentences
from harness.run.estimate import GridEstimate
from harness.text import listing


def show_ranking(page: Page, ranking: Ranking) -> None:
    page.line(words.ranking_title(ranking), "bold")
    page.notes(sentences(ranking.findings))
    runs = page.first(ranking.runs, page.room, tr("runs"))
    names, merits, expenses = [tr("run"), *(each.name for each in runs)], _merits(ranking, runs), _expenses(runs)
    tables = [[names, *merits, *expenses]]
    if sum(1 + max(map(cell_len, column)) for column in tables[0]) > page.width + 1:
        tables = [[names, *merits], [names, *expenses]]  # A folded name can be neither read nor copied.
    for columns in tables:
        header, *rows = zip(*columns, strict=True)
        page.table(header, rows, tight=True)
    page.line(tr("best?: whether it may be the best. behind: by how much at most, at 95%."))
    if any(each.ci is None for each in runs):
        page.line(figures.star_note())
    page.heading(words.recommendation(ranking))
    for line in (words.reason(ranking), *words.conclusions(ranking)):
        page.line(line)


def _merits(ranking: Ranking, runs: Sequence[Candidate]) -> list[list[str]]:
    """Columns, each with its heading first."""
    columns = [
        [tr("score"), *(words.ranked_score(ranking, each) for each in runs)],
        [tr("95% interval"), *(figures.interval(each.ci) for each in runs)],
        [tr("best?"), *(tr("maybe") if each.may_be_best else tr("no") for each in runs)],
        [tr("behind"), *(figures.number(words.bound(each)) for each in runs)],
    ]
    if ranking.reference is not None:
        columns.append([tr("beats"), *(words.against_reference(ranking, each) for each in runs)])
    return columns


def _expenses(runs: Sequence[Candidate]) -> list[list[str]]:
    """Likewise, without the columns of which nothing is known."""
    columns = []
    if any(each.cost_per_1000 is not None for each in runs):
        columns.append([tr("per 1,000"), *map(words.cost, runs)])
    if any(each.latency is not None for each in runs):
        columns.append(["p50", *(figures.seconds(each.latency) for each in runs)])
    return [*columns, [tr("parsed"), *(figures.number(each.parsed_rate) for each in runs)]]


def show_grid_estimate(page: Page, estimate: GridEstimate) -> None:
    page.line(
        trn(
            "{n:,} request for {runs} runs. None was sent.",
            "{n:,} requests for {runs} runs. None was sent.",
            estimate.requests,
            runs=len(estimate.runs),
        ),
        "bold",
    )
    rows = (
        [name, f"{run.requests:,}", f"{run.cached:,}", f"{run.input_tokens:,}", figures.money(run.cost, run.currency)]
        for name, run in page.first(list(estimate.runs.items()), page.room, tr("runs"))
    )
    page.table([tr("run"), tr("requests"), tr("stored"), tr("tokens in"), tr("cost")], rows)
    page.gap()
    if estimate.costs:
        total = " + ".join(figures.money(cost, currency) for currency, cost in estimate.costs.items())
        page.line(
            tr("About {cost} in all, estimated from characters, at peak prices and with no prefix cached.", cost=total)
        )
    if estimate.batch_costs:
        total = " + ".join(figures.money(cost, currency) for currency, cost in estimate.batch_costs.items())
        page.line(tr("As batches, where the provider has them: about {cost}.", cost=total))
    if estimate.unpriced:
        page.line(
            tr(
                "These have no prices in model.prices, so their cost is unknown: {runs}.",
                runs=listing(estimate.unpriced),
            )
        )
    if estimate.budget_left is not None and sum(estimate.costs.values()) > estimate.budget_left:
        page.line(tr("That is more than model.budget allows, so the runs may all stop unfinished."), "yellow")
