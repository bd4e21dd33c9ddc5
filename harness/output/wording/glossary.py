"""The names that JSON and options use, as a reader sees them. In English they are the same."""

from harness.language import later, tr

_METRICS = {
    later("accuracy"),
    later("precision"),
    later("recall"),
    later("f1"),
    later("support"),
    later("macro"),
    later("micro"),
    later("weighted"),
    later("macro_precision"),
    later("macro_recall"),
    later("macro_f1"),
    later("micro_precision"),
    later("micro_recall"),
    later("micro_f1"),
    later("weighted_precision"),
    later("weighted_recall"),
    later("weighted_f1"),
    later("kappa"),
    later("mcc"),
    later("parsed_rate"),
    later("exact_rate"),
}
_STATUSES = {
    later("ok"),
    later("unparsed"),
    later("refused"),
    later("failed"),
    later("complete"),
    later("incomplete"),
    later("improved"),
    later("regressed"),
    later("mixed"),
    later("no_clear_change"),
}
_PARTS = {
    later("prompt"),
    later("model"),
    later("endpoint"),
    later("params"),
    later("dataset"),
    later("parse"),
    later("requests"),
}
_OUTCOMES = {later("(unparsed)"), later("(refused)"), later("(failed)")}


def metric(name: str) -> str:
    """For a name such as `macro_f1` or `recall/LABEL`."""
    kind, slash, label = name.partition("/")
    if kind not in _METRICS:
        return name
    return tr("{metric}/{label}", metric=tr(kind), label=label) if slash else tr(kind)


def status(word: str) -> str:
    """For the status of a reply or a run, and for a verdict."""
    return tr(word) if word in _STATUSES else word


def part(name: str) -> str:
    """For the part of a set-up in which two runs differ."""
    return tr(name) if name in _PARTS else name


def answer(name: str) -> str:
    """For a label, which stays as it is, or for what stands in for one."""
    return tr(name) if name in _OUTCOMES else name


def number_of_posts() -> str:
    """The heading of a count. English has the same word for a list of posts, and Chinese does not."""
    return tr("posts").capitalize()
