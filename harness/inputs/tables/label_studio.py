"""Label Studio's JSON export, in which a task holds its post under `data` and its labels under `annotations`."""

from collections.abc import Iterator
from typing import Any

from harness.inputs.tables.raw import Wanted, count_wanted

Record = dict[str, Any]


def is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and ("annotations" in record or "completions" in record)


def flatten_tasks(tasks: list[Record], wanted: Wanted) -> list[Record]:
    """A row for each task: its id, its data, and a column for each question that was answered by a choice.

    A project's only question is its `label`, unless the user asks for it by its own name.
    """
    answers = [_answers(task) for task in tasks]
    columns = {question: question for chosen in answers for question in chosen}
    if len(columns) == 1 and not count_wanted(list(columns), wanted):
        columns = dict.fromkeys(columns, "label")
    rows = []
    for task, chosen in zip(tasks, answers, strict=True):
        row = {"id": task.get("id")}
        for name, cell in _object(task.get("data")).items():
            # A label that was imported with the post must not pass for the one that was chosen.
            row[f"data.{name}" if name in columns.values() else name] = cell
        for question, labels in chosen.items():
            row[columns[question]] = labels[0] if len(labels) == 1 else labels
        rows.append(row)
    return rows


def choice_results(task: Record) -> list[Record]:
    """The results that hold a task's labels. An annotation marked as the ground truth outranks the others."""
    made = [one for one in _objects(task.get("annotations") or task.get("completions")) if not one.get("was_cancelled")]
    counted = [one for one in made if one.get("ground_truth")] or made
    results = (result for annotation in counted for result in _objects(annotation.get("result")))
    return [result for result in results if isinstance(_object(result.get("value")).get("choices"), list)]


def _answers(task: Record) -> dict[str, list[str]]:
    """The labels chosen for each question."""
    answers: dict[str, list[str]] = {}
    for result in choice_results(task):
        question = str(result.get("from_name", "label"))
        answers[question] = list(dict.fromkeys([*answers.get(question, ()), *map(str, result["value"]["choices"])]))
    return answers


def _object(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> Iterator[Record]:
    return map(_object, value if isinstance(value, list) else ())
