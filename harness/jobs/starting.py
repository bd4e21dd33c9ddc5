"""`harness init`: the example, or a first experiment on the user's own file."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from harness.errors import InputError
from harness.foreign import retold
from harness.inputs.dataset import Source, load_dataset
from harness.inputs.experiment import DatasetSettings, Experiment
from harness.inputs.experiment_file import model_of_experiment, relative_path
from harness.inputs.names import DEFAULT_EXPERIMENT, check_name
from harness.inputs.survey import guess_columns, language_of, misspellings
from harness.language import tr, use_language
from harness.output.starter import experiment_text, first_prompt
from harness.text import excerpt, listing

_EXPERIMENT, _PROMPT = DEFAULT_EXPERIMENT.name, "prompts/v1.j2"


@dataclass(frozen=True)
class Start:
    files: list[Path]
    """The experiment, and then the prompt."""
    source: Source
    language: str
    counts: dict[str, int]
    """Each label's posts."""
    misspellings: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        return {
            "files": self.files,
            "text": self.source.text,
            "label": self.source.label,
            "language": self.language,
            "items": sum(self.counts.values()),
            "labels": self.counts,
            "misspellings": self.misspellings,
        }


def write_example(folder: Path) -> list[Path]:
    example = _example_folder()
    files = [example / _EXPERIMENT, *sorted(example.glob("prompts/*.j2")), *sorted(example.glob("datasets/*.*"))]
    return _write_new(folder, {file.relative_to(example).as_posix(): file.read_bytes() for file in files})


def start_from(source: Source, folder: Path) -> Start:
    """The experiment points to the user's file and makes no copy, so that labels corrected there count."""
    source = guess_columns(source)
    items = load_dataset(source, None).items
    language = language_of([item.text for item in items])
    use_language(language)
    counts = Counter(str(item.gold) for item in items)
    if len(counts) < 2:
        raise InputError(
            tr(
                "{path} has only one label, {label}, in the column {column}, and sorting needs two or more. "
                "Label posts of another kind, or name another column with --label.",
                path=source.path,
                label=excerpt(next(iter(counts))),
                column=source.label,
            )
        )
    numbered = all(label.lstrip("-").isdecimal() and label.count("-") < 2 for label in counts)
    labels = sorted(counts, key=int) if numbered else [label for label, _ in counts.most_common()]
    how = {key: getattr(source, key) for key in ("text", "label", "sheet", "encoding", "columns")}
    experiment = Experiment(
        name=_name_for(source.path),
        language=language,
        prompt=_PROMPT,
        dataset=DatasetSettings(path=relative_path(source.path, folder), **how),
        labels=tuple(labels),
        model=model_of_experiment(_example_folder() / _EXPERIMENT),
    )
    slips = misspellings(counts)
    texts = {_EXPERIMENT: experiment_text(experiment, slips), _PROMPT: first_prompt(experiment)}
    files = _write_new(folder, {name: text.encode() for name, text in texts.items()})
    return Start(files, source, language, {label: counts[label] for label in labels}, slips)


def _name_for(file: Path) -> str:
    with suppress(InputError):
        return check_name(file.stem[:40])
    return "posts"


def _example_folder() -> Path:
    package = Path(harness.__file__).parent
    # A wheel holds the example inside the package, a checkout beside it.
    return package / "example" if (package / "example").is_dir() else package.parent


def _write_new(folder: Path, contents: dict[str, bytes]) -> list[Path]:
    """Writes all the files, or none if one of them is there already and differs."""
    files = {folder / name: content for name, content in contents.items()}
    try:
        if edited := [path for path, content in files.items() if path.exists() and path.read_bytes() != content]:
            raise InputError(
                tr("Nothing was written, since it would overwrite {files}. Name a new folder.", files=listing(edited))
            )
        for path, content in files.items():
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
    except OSError as error:
        raise InputError(tr("Can't write to {folder}: {cause}.", folder=folder, cause=retold(error.strerror))) from None
    return list(files)
