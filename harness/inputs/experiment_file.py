"""Reading an experiment file, with the command line's overrides."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from harness.errors import InputError
from harness.inputs.experiment import SECRET_FIELD, Experiment, ModelSettings, Prices, Section
from harness.inputs.text_file import read_text
from harness.inputs.yaml_file import KEY_ADVICE, Document, Place, Plain, read_yaml, typed
from harness.language import joined, keeping_language, later, tr, use_language
from harness.text import excerpt, fold, labelled, language_line, listing, printable, suggestion

S = TypeVar("S", bound=Section)

_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xls", ".jsonl")
# These keys name a file or a column. `--set` takes their values as typed, since YAML would cut `tune #2.csv` short.
_NAMES = ("prompt", "system", "dataset", *(f"dataset.{key}" for key in ("path", "text", "label", "id", "sheet")))
_EXPECTED = {
    "missing": later("it is missing."),
    "string_type": later("it must be one piece of text."),
    "string_too_short": later("it is empty."),
    "too_short": later("it is empty."),
    "tuple_type": later("it must be a list, such as [a, b]."),
    "dict_type": later("it must hold `key: value` pairs."),
    "model_type": later("it must hold `key: value` pairs."),
    "bool_parsing": later("it must be true or false."),
    "bool_type": later("it must be true or false."),
    "int_parsing": later("it must be an integer."),
    "int_from_float": later("it must be an integer."),
    "int_type": later("it must be an integer."),
    "float_parsing": later("it must be a number."),
    "float_type": later("it must be a number."),
    "finite_number": later("it must be a number."),
    "greater_than": later("it must be greater than {gt:g}."),
    "greater_than_equal": later("it must be at least {ge:g}."),
    "less_than": later("it must be less than {lt:g}."),
    "less_than_equal": later("it must be at most {le:g}."),
}


def load_experiment(
    path: Path,
    *,
    prompt: Path | None = None,
    provider: str | None = None,
    model: str | None = None,
    settings: Iterable[str] = (),
) -> Experiment:
    """`settings` are `KEY=VALUE` texts. `prompt` is relative to the working folder, as typed in a shell."""
    if path.suffix.lower() in _TABLE_ENDINGS:
        raise InputError(
            tr(
                "{path} is a table, where an experiment's file such as exp.yaml should stand. "
                "`harness init --from FILE` writes one for a file of labelled posts.",
                path=path,
            )
        )
    settings, text = list(settings), read_text(path)
    overridden = [language_line(setting.replace("=", ":", 1)) for setting in reversed(settings)]
    use_language(next(filter(None, overridden), language_line(text)))
    document = read_yaml(text, str(path))
    if not isinstance(document.value, dict):
        raise InputError(
            tr("{path} is not an experiment: it needs keys such as prompt, dataset and labels.", path=path)
        )
    values = {"name": path.stem} | _without_blanks(document.value)
    if prompt is not None:
        values["prompt"] = relative_path(prompt, path.parent)
    if provider is not None:
        _switch_provider(values, provider)
    if model is not None:
        _assign(values, ["model", "name"], model)
    experiment = override(Experiment, values, settings, document)
    use_language(experiment.language)
    try:
        if len(experiment.label_set.names) < 2:
            raise InputError(tr("labels needs at least two labels, separated by ASCII commas."))
        experiment.check_gate()
    except InputError as error:
        raise InputError(labelled(path, error)) from None
    return experiment


def model_of_experiment(path: Path) -> ModelSettings | None:
    """Borrows another experiment's model, and not its language."""
    with keeping_language():
        return load_experiment(path).model


def dataset_in(path: Path) -> dict[str, Any]:
    """The keys under `dataset` as an experiment file has them, before any `--set`."""
    values = read_yaml(read_text(path), str(path)).value
    dataset = values.get("dataset") if isinstance(values, dict) else None
    return _without_blanks(dataset) if isinstance(dataset, dict) else {"path": dataset}


def dataset_named_in(path: Path) -> str:
    """The dataset's path as an experiment file has it, or nothing."""
    return str(dataset_in(path).get("path") or "")


def key_of(setting: str) -> str:
    """The KEY of a `KEY=VALUE` setting."""
    return setting.partition("=")[0].strip()


def dataset_set_aside(path: Path, settings: Iterable[str]) -> str | None:
    """The file's own dataset, if the settings replace it or change how it is read."""
    changed = any(_key_parts(key_of(setting))[0] == "dataset" for setting in settings)
    return dataset_named_in(path) if changed else None


def override(kind: type[S], values: dict[str, Any], settings: Iterable[str], document: Document) -> S:
    """The values, with `KEY=VALUE` settings laid over them, validated."""
    # Another dataset comes first, so that its own keys apply to it whatever their order.
    for setting in sorted(settings, key=lambda setting: key_of(setting) != "dataset"):
        key, equals, text = setting.partition("=")
        if not equals or not key:
            raise InputError(tr("--set takes KEY=VALUE, such as --set model.params.temperature=0.7"))
        is_name = key.strip() in _NAMES and not text.lstrip().startswith(("{", '"', "'"))
        value = Plain(text.strip()) if is_name else read_yaml(text, "--set").value
        place = _key_parts(key.strip())
        _assign(values, place, Plain("") if value is None else value)
        document.lines = {at: line for at, line in document.lines.items() if list(at[: len(place)]) != place}
    values = _without_blanks(values)
    if isinstance(values.get("model"), dict) and "params" in values["model"]:
        values["model"]["params"] = typed(values["model"]["params"])
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = (_problem(kind, found, document) for found in error.errors())
        raise InputError(joined(list(dict.fromkeys(problems))[:20], "\n")) from None
    except InputError as error:
        raise InputError(labelled(document.name, error)) from None


def relative_path(path: Path, start: Path) -> str:
    """Runs store relative paths, so that they say nothing of the machine and still hold after a move."""
    try:
        text = Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()
    except ValueError:  # another drive, on Windows
        text = path.resolve().as_posix()
    if printable(text) != text:
        raise InputError(
            tr("The name {name} is not in this system's encoding, so a run can't store it. Rename it.", name=text)
        )
    return text


def _key_parts(key: str) -> list[str]:
    """Names of models and labels may hold dots themselves."""
    if key.startswith("model.prices."):
        name, _, last = key.removeprefix("model.prices.").rpartition(".")
        if last in Prices.model_fields:
            return ["model", "prices", name, last]
    if key.startswith("aliases."):
        return key.split(".", 1)
    return key.split(".", 2 if key.startswith(("gate.floors.", "model.prices.")) else -1)


def _assign(values: dict[str, Any], place: list[str], value: Any) -> None:
    for key in place[:-1]:
        if not isinstance(short := values.get(key), dict):
            values[key] = {"path": short} if key == "dataset" and short else {}
        values = values[key]
    values[place[-1]] = value


def _switch_provider(values: dict[str, Any], provider: str) -> None:
    """The file's address, key and parameters were meant for the file's provider."""
    model = values.get("model")
    if isinstance(model, dict) and fold(str(model.get("provider"))) != fold(provider):
        for key in ("base_url", "api_key_env", "name", "params"):
            model.pop(key, None)
    _assign(values, ["model", "provider"], provider)


def _without_blanks(values: dict[str, Any]) -> dict[str, Any]:
    """A key with no value, or null, takes its default. Among aliases and parameters, null means itself."""
    return {
        key: _without_blanks(value) if isinstance(value, dict) and key not in ("aliases", "params") else value
        for key, value in values.items()
        if not (isinstance(value, Plain) and value in ("", "~", "null"))
    }


def _problem(kind: type[Section], found: Mapping[str, Any], document: Document) -> str:
    """One of pydantic's findings in our words. It never quotes the value, which might be a secret."""
    place: Place = found["loc"]
    if found["type"] == "extra_forbidden":
        key, known = str(place[-1]), _keys_at(kind, place[:-1])
        advice = suggestion(key, known) or " " + tr("The keys here are {keys}.", keys=listing(known, 20))
        problem = tr(KEY_ADVICE) if SECRET_FIELD.fullmatch(key) else tr("there is no such key.") + advice
    elif found["type"] == "value_error":
        problem = found["ctx"]["error"].args[0]
    elif found["type"] == "literal_error":
        first, _, last = found["ctx"]["expected"].rpartition(" or ")
        problem = tr("it must be {expected}.", expected=tr("{a} or {b}", a=first, b=last) if first else last)
    elif found["type"] in _EXPECTED:
        problem = tr(_EXPECTED[found["type"]], **found.get("ctx", {}))
    else:
        problem = tr("it is not valid ({cause}).", cause=found["msg"])
    problem = labelled(".".join(excerpt(str(part)) for part in place), problem)
    if place in document.lines:
        return str(document.error(document.lines[place], problem))
    return labelled(document.name, problem)


def _keys_at(kind: type[Section], place: Place) -> list[str]:
    for key in place:
        if field := kind.model_fields.get(str(key)):
            options = (field.annotation, *get_args(field.annotation))
            kind = next((k for k in options if isinstance(k, type) and issubclass(k, Section)), kind)
    return [field.alias or name for name, field in kind.model_fields.items()]
