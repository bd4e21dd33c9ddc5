"""The experiment: its fields, their defaults and their limits."""

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from harness.errors import InputError
from harness.inputs.dataset import Source
from harness.inputs.names import check_name
from harness.inputs.providers import BUILTIN, PRESETS, Preset, provider_at
from harness.inputs.yaml_file import KEY_ADVICE
from harness.language import language_named, tr
from harness.scoring import parse
from harness.scoring.labels import Labels
from harness.scoring.metrics import metric_names
from harness.scoring.parse import Parser
from harness.text import excerpt, fold, listing, suggestion

SECRET_FIELD = re.compile(r"(api[_-]?key|key|token|secret|authorization|password)", re.IGNORECASE)
RAW_REPLY = "reply"
"""In `keep`, the whole reply. Any other name is a field of its JSON."""

Text = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Price = Annotated[float, Field(ge=0)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class DatasetSettings(Section):
    path: Text
    text: Text | None = None
    label: Text | None = None
    id: Text | None = None
    sheet: Text | None = None
    encoding: Text | None = None
    columns: Names | None = None
    """Names for the columns of a file that has no header."""
    slices: Names = ()

    def source(self, folder: Path) -> Source:
        return Source(folder / self.path, **self.model_dump(exclude={"path"}))


class Prices(Section):
    """Per million tokens."""

    input: Price
    cached_input: Price | None = None
    output: Price
    batch: Annotated[float, Field(ge=0, le=1)] | None = None
    """The share of these that a batch costs, where it is not the vendor's usual."""
    currency: Text


TRANSPORT = ("api_key_env", "batch_lines", "budget", "concurrency", "patience", "rpm", "timeout")
"""The model's settings that say how requests travel. They change no answer, so a run may go on under other values."""


class ModelSettings(Section):
    provider: Text | None = None
    name: Text | None = None
    base_url: Text | None = None
    api_key_env: Text | None = None
    params: dict[str, Any] = {}
    constrain: bool = False
    concurrency: Annotated[int, Field(ge=1, le=10_000)] | None = None
    rpm: Annotated[float, Field(gt=0)] | None = None
    timeout: Annotated[float, Field(gt=0)] | None = None
    patience: Annotated[float, Field(ge=0)] | None = None
    budget: Annotated[float, Field(gt=0)] | None = None
    batch_lines: Annotated[int, Field(ge=3)] | None = None
    prices: dict[str, Prices] = {}
    cache_hours: Annotated[float, Field(ge=0)] = 12

    @field_validator("provider")
    @classmethod
    def _known_provider(cls, name: str | None) -> str | None:
        if (name := name and fold(name)) is not None and name not in PRESETS:
            raise ValueError(
                tr(
                    "there is no provider {name}.{suggestion} "
                    "Choose from {providers}, or give base_url alone for any compatible server.",
                    name=excerpt(name),
                    suggestion=suggestion(name, PRESETS),
                    providers=listing(PRESETS),
                )
            )
        return name

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if "@" in url or "?" in url or "#" in url:
            raise ValueError(
                tr(
                    "a URL with credentials or a query is refused, since it would be stored with the run. "
                    "Put the key in a variable, and the variable's name in model.api_key_env."
                )
            )
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or " " in url:
            raise ValueError(tr("it must be an address such as https://api.example.com/v1."))
        return url.rstrip("/").removesuffix("/chat/completions")

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        # A long unbroken run of letters and digits is a key, not a name.
        if name and (not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or re.search(r"[^_]{20}", name)):
            raise ValueError(tr("it takes a variable's name, but {advice}", advice=tr(KEY_ADVICE)))
        return name

    @field_validator("params")
    @classmethod
    def _sendable(cls, params: dict[str, Any]) -> dict[str, Any]:
        if any(map(SECRET_FIELD.fullmatch, params)):
            raise ValueError(tr(KEY_ADVICE))
        if ours := [name for name in ("model", "messages", "stream") if params.get(name)]:
            raise ValueError(tr("harness sets {names} itself: remove it.", names=listing(ours)))
        return params

    def resolved(self) -> "ModelSettings":
        """With the preset filled in, which is what a run stores."""
        provider = self.provider or (provider_at(self.base_url) if self.base_url else None)
        preset = PRESETS[provider] if provider else Preset()
        base_url, name = self.base_url or preset.base_url, self.name or preset.model
        if self.provider == BUILTIN:
            return ModelSettings(provider=BUILTIN, name=preset.model)
        if base_url is None:
            raise InputError(tr("model needs a provider ({providers}) or a base_url.", providers=listing(PRESETS)))
        if name is None:
            raise InputError(tr("model.name is missing. Name the model there, or with --model."))
        # A preset's key is for the preset's host alone.
        same_host = urlsplit(base_url)[:2] == urlsplit(preset.base_url or "")[:2]
        params = {key: value for key, value in (preset.params | self.params).items() if value is not None}
        variable = self.api_key_env or (preset.key_variable if same_host else None)
        filled = {"provider": provider, "name": name, "base_url": base_url, "api_key_env": variable, "params": params}
        return self.model_copy(update=filled)

    @property
    def is_function(self) -> bool:
        """Of resolved settings: whether the model is a function that was passed to `run_experiment`."""
        return self.provider is None and self.base_url is None

    @property
    def price(self) -> Prices | None:
        return self.prices.get(self.name or "")


class ParseSettings(Section):
    """At most one is set. With none, parsing is lenient."""

    exact: bool = False
    regex: Text | None = None
    json_field: Text | None = Field(default=None, alias="json")

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, value: object) -> object:
        if isinstance(value, str) and value not in ("lenient", "exact"):
            raise ValueError(tr("it must be lenient, exact, {{regex: PATTERN}} or {{json: FIELD}}."))
        return {"exact": value == "exact"} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_valid_mode(self) -> Self:
        if sum(map(bool, (self.exact, self.regex, self.json_field))) > 1:
            raise ValueError(tr("choose one of exact, regex and json."))
        try:
            re.compile(self.regex or "")
        except re.error as error:
            raise ValueError(tr("the regex is not valid: {error}.", error=error)) from None
        return self

    def __str__(self) -> str:
        if self.regex or self.json_field:
            return f"regex {self.regex}" if self.regex else f"json {self.json_field}"
        return "exact" if self.exact else "lenient"


class JsonField(Section):
    field: Text = Field(alias="json")


class Gate(Section):
    alpha: Annotated[float, Field(ge=0.001, le=0.5)] | None = None
    """By default 0.05 in `compare`, and 0.01 in `check`, which runs every night."""
    metrics: Annotated[Names, Field(min_length=1)] | None = None
    """By default accuracy, macro-F1 and each label's recall."""
    tolerance: Annotated[float, Field(ge=0, lt=1)] = 0
    """A drop too small to matter."""
    floors: dict[str, float] = {}


class Experiment(Section):
    name: Annotated[str, AfterValidator(check_name)]
    prompt: Text | None = None
    system: Text | None = None
    dataset: DatasetSettings | None = None
    labels: Annotated[tuple[Text, ...], Field(min_length=1)]
    aliases: dict[str, Text] = {}
    model: ModelSettings | None = None
    parse: ParseSettings = Field(default_factory=ParseSettings)
    keep: Names = ()
    confidence: Literal["logprobs"] | JsonField | None = None
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    language: Annotated[Literal["en", "zh"], BeforeValidator(lambda name: language_named(str(name)) or name)] = "en"
    gate: Gate = Field(default_factory=Gate)

    @field_validator("dataset", mode="before")
    @classmethod
    def _from_path(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value

    @field_validator("keep")
    @classmethod
    def _one_name_each(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        """`--set keep=a,b` gives one text, and so does a list with Chinese commas."""
        names = (name.strip() for text in given for name in re.split("[,，、]", text))
        return tuple({fold(name): RAW_REPLY if fold(name) == RAW_REPLY else name for name in names if name}.values())

    @field_validator("confidence", mode="before")
    @classmethod
    def _one_source(cls, value: object) -> object:
        is_field = isinstance(value, dict) and list(value) == ["json"] and isinstance(value["json"], str)
        if not (value is None or value == "logprobs" or is_field or isinstance(value, JsonField)):
            raise ValueError(tr("it must be logprobs or {{json: FIELD}}."))
        return str(value) if isinstance(value, str) else value

    @property
    def confidence_field(self) -> str | None:
        return self.confidence.field if isinstance(self.confidence, JsonField) else None

    @property
    def constrained_field(self) -> str | None:
        """Under `model.constrain`, the only field of a reply."""
        return (self.parse.json_field or "label") if self.model and self.model.constrain else None

    def check_gate(self) -> None:
        known = metric_names(self.labels)
        for name in (*(self.gate.metrics or ()), *self.gate.floors):
            if name not in known:
                raise InputError(tr("gate: there is no metric {name}.", name=excerpt(name)) + suggestion(name, known))
        for name, floor in self.gate.floors.items():
            if floor > 1 and not name.startswith("support/"):
                raise InputError(
                    tr(
                        "gate.floors: {name} runs from 0 to 1, so write {right:g}, not {wrong:g}.",
                        name=name,
                        right=floor / 100,
                        wrong=floor,
                    )
                )

    @cached_property
    def label_set(self) -> Labels:
        return Labels(self.labels, self.aliases)

    def parser(self) -> Parser:
        if (field := self.constrained_field) and (self.parse.exact or self.parse.regex):
            return parse.by_json_field(self.label_set, field)  # They describe a reply that can no longer come.
        if self.parse.regex:
            return parse.by_regex(self.label_set, self.parse.regex)
        if self.parse.json_field:
            return parse.by_json_field(self.label_set, self.parse.json_field)
        return parse.exact(self.label_set, self.aliases) if self.parse.exact else parse.lenient(self.label_set)
