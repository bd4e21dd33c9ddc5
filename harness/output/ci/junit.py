"""A check as JUnit XML: a test case for each gated metric and each floor."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness.analysis.nightly import Check
from harness.language import tr
from harness.output import wording
from harness.output.wording import figures, glossary
from harness.output.wording.findings import sentences
from harness.text import printable


def junit_of_check(check: Check) -> bytes:
    comparison = check.comparison
    suite = Element("testsuite", name=printable(comparison.runs.b.experiment.name))
    verdict, cause = wording.comparison.verdict_sentence(comparison), wording.check.cause_of(check)
    for name in comparison.result.gated:
        case, change = _case(suite, name), comparison.metrics[name]
        if name in comparison.result.dropped:
            message = tr(
                "{metric} fell from {a:.3f} to {b:.3f} (adjusted p {p})",
                metric=glossary.metric(name),
                a=change.a,
                b=change.b,
                p=figures.p_value(change.p_adjusted),
            )
            _fail(case, message, verdict, cause)
    for floor in comparison.floors:
        case = _case(suite, f"floor {floor.metric}")
        if floor.missed:
            _fail(case, wording.comparison.floor_sentence(floor), cause)
    lines = [*sentences(check.eased), *wording.comparison.headlines(comparison), cause, *sentences(check.findings)]
    SubElement(suite, "system-out").text = printable("\n".join(lines))
    return _document(suite)


def _fail(case: Element, message: str, *details: str) -> None:
    """GitLab shows only the element's text, so the message stands there too."""
    SubElement(case, "failure", message=printable(message)).text = printable("\n".join([message, *details]))


def junit_of_failure(experiment: str, message: str) -> bytes:
    """An error and not a failure: nothing was measured."""
    suite, message = Element("testsuite", name=printable(experiment)), printable(message)
    SubElement(_case(suite, "check"), "error", message=message.partition("\n")[0]).text = message
    return _document(suite)


def _case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=f"harness.{suite.attrib['name']}", name=printable(name))


def _document(suite: Element) -> bytes:
    paths = {"tests": "testcase", "failures": "testcase/failure", "errors": "testcase/error"}
    counts = {name: str(len(suite.findall(path))) for name, path in paths.items()}
    suite.attrib.update(counts)
    root = Element("testsuites", counts)
    root.append(suite)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
