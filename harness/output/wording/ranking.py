"""A ranking in words, the same in the terminal and in its report."""

import math

from harness.analysis.contest import NewestGold, SharedPostsOnly
from harness.analysis.ranking import BestAnswersLess, Candidate, LeftOut, Ranking, Unpriced
from harness.language import tr, trn
from harness.output.wording import figures, glossary
from harness.output.wording.findings import sentence
from harness.text import listing


def ranking_title(ranking: Ranking) -> str:
    return trn(
        "{runs} runs on {n:,} post, by {metric}",
        "{runs} runs on {n:,} posts, by {metric}",
        ranking.items,
        runs=len(ranking.runs),
        metric=glossary.metric(ranking.metric),
    )


def bound(candidate: Candidate) -> float:
    """How far behind it is at most, rounded up to the digits shown, so that the claim stays true."""
    return math.ceil(round(1000 * candidate.behind_at_most, 6)) / 1000


def cost(candidate: Candidate) -> str:
    return figures.money(candidate.cost_per_1000, candidate.spending.currency)


def ranked_score(ranking: Ranking, candidate: Candidate) -> str:
    return figures.marked_score(candidate.scores, ranking.metric)


def against_reference(ranking: Ranking, candidate: Candidate) -> str:
    if candidate.name == ranking.reference:
        return tr("(ref)")
    return yes_or_no(bool(candidate.beats_reference))


def yes_or_no(value: bool) -> str:
    return tr("yes") if value else tr("no")


def recommendation(ranking: Ranking) -> str:
    return tr("Recommended: {run}", run=ranking.recommended)


def reason(ranking: Ranking) -> str:
    found, margin = ranking.recommendation, f"{100 * ranking.margin:g}"
    if found.reason == "within_margin":
        return tr(
            "It is the cheapest run that is shown to be within {margin} points of the best: it costs {cost} per 1,000 "
            "posts, and is at most {behind:.1f} points behind.",
            margin=margin,
            cost=cost(found.choice),
            behind=100 * bound(found.choice),
        )
    if found.cheaper:
        return tr(
            "It has the highest score, and the posts are too few to show that a cheaper run is within {margin} points "
            "of the best. The cheapest that may be best is {run}, at {cost} per 1,000 posts, which is at most "
            "{behind:.1f} points behind.",
            margin=margin,
            run=found.cheaper.name,
            cost=cost(found.cheaper),
            behind=100 * bound(found.cheaper),
        )
    if found.reason == "cheaper_are_behind":
        return tr(
            "It has the highest score. Every cheaper run is ruled out as the best, and none is shown to be within "
            "{margin} points of it.",
            margin=margin,
        )
    if found.reason == "best_is_cheapest":
        return tr("It has the highest score, and no run is known to be cheaper.")
    if found.reason == "currencies_differ":
        return tr("It has the highest score. The prices are in different currencies, so cost plays no part.")
    return tr("It has the highest score. No run has a known cost, so cost plays no part: see model.prices.")


def conclusions(ranking: Ranking) -> list[str]:
    """Which runs may be the best, which beat the reference, and what the top score is worth."""
    possible = [each.name for each in ranking.runs if each.may_be_best]
    tied = [each.name for each in ranking.runs if math.isclose(each.score, ranking.runs[0].score, abs_tol=1e-12)]
    if len(possible) == 1:
        found = [tr("Only {run} may be the best: chance does not explain its lead.", run=possible[0])]
    elif len(possible) == len(ranking.runs):
        found = [tr("These posts can't tell the runs apart: any of them may be the best.")]
    else:
        found = [tr("These may be the best: {runs}. The others are ruled out.", runs=listing(possible))]
    if len(tied) > 1:
        found.append(tr("These tie for the highest score: {runs}.", runs=listing(tied)))
    if ranking.reference is not None:
        found.append(_reference_sentence(ranking))
    flattery = tr(
        "The score of {run} flatters it, since it was picked as the highest of {count}. To quote a score, run it on "
        "posts that played no part in the choice.",
        run=ranking.best,
        count=len(ranking.runs),
    )
    return [*found, flattery]


def _reference_sentence(ranking: Ranking) -> str:
    if winners := [each.name for each in ranking.runs if each.beats_reference]:
        return tr(
            "Better than {reference}, allowing for the number tried: {runs}.",
            reference=ranking.reference,
            runs=listing(winners),
        )
    return tr("No run is shown to beat {reference}, allowing for the number tried.", reference=ranking.reference)


@sentence.register
def _shared_posts_only(finding: SharedPostsOnly) -> str:
    return tr(
        "The runs are scored on the {shared:,} posts that they all have, out of {most:,}.",
        shared=finding.shared,
        most=finding.most,
    )


@sentence.register
def _newest_gold(finding: NewestGold) -> str:
    return trn(
        "The runs differ on the gold label of {n:,} post. That of the newest, {run}, counts for all.",
        "The runs differ on the gold labels of {n:,} posts. Those of the newest, {run}, count for all.",
        finding.posts,
        run=finding.run,
    )


@sentence.register
def _unpriced(finding: Unpriced) -> str:
    return tr("These have no known cost, so none of them counts as the cheapest: {runs}.", runs=listing(finding.runs))


@sentence.register
def _left_out(finding: LeftOut) -> str:
    return tr("Left out, as incomplete, too old, or on other posts or labels: {runs}.", runs=listing(finding.runs, 5))


@sentence.register
def _best_answers_less(finding: BestAnswersLess) -> str:
    return tr(
        "{run} gives a label for only {rate:.1%} of the posts, and {other} for {other_rate:.1%} with no less accuracy. "
        "A missing answer is no false positive, which favours it by this metric: try --metric accuracy.",
        run=finding.run,
        rate=finding.parsed_rate,
        other=finding.other,
        other_rate=finding.other_parsed_rate,
    )
