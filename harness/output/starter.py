"""The first experiment and prompt for a user's own file.

They are in the language of the posts, whatever the language of the terminal, so the catalogue has no part in them.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import yaml

from harness.inputs.experiment import Experiment
from harness.text import excerpt


@dataclass(frozen=True)
class _Words:
    try_it: str
    labels: str
    slips: str
    key: str
    prices: str
    budget: str
    prompt: str
    label_line: str


_WORDS = {
    "en": _Words(
        try_it="Without an API key, try: harness run exp.yaml --provider builtin",
        labels="From the data, in the order of tables and charts. Each has a line in the prompt.",
        slips="These may be misspelt. To merge one, take it out of labels and the prompt, and remove the # below.",
        key="reads DEEPSEEK_API_KEY from the environment or .env",
        prices="per million tokens; check them against the provider's own",
        budget="stops a run before it spends more",
        prompt="""\
{# Describe each label after its colon. The model never sees what stands in these brackets.
   Keep the post last: providers bill the same opening text at a lower rate. -#}
Sort the post at the end under exactly one of these labels.

LABEL_LINES

Answer with the label alone, and no explanation.

Post: {{ text }}
""",
        label_line="- LABEL: {# what belongs here, in one sentence #}",
    ),
    "zh": _Words(
        try_it="没有 API 密钥也可以先试：harness run exp.yaml --provider builtin",
        labels="标签取自数据，表格和图按此顺序排列。提示词里每个标签各占一行。",
        slips="以下标签可能写错了。如需合并，请把它从 labels 和提示词中删去，再去掉下面行首的 #。",
        key="从环境变量或 .env 文件读取 DEEPSEEK_API_KEY",
        prices="每百万 token 的价格，请以服务商公布的为准",
        budget="花费将超过此数时停止运行",
        prompt="""\
{# 请在每个标签的冒号后写明它的含义。这种括号里的文字不会发给模型。
   请把待分类的文本放在最后：开头相同的部分，服务商按更低的价格计费。 -#}
请判断最后给出的文本属于以下哪一类，只能选一个。

LABEL_LINES

只输出标签，不要解释，不要加标点。

文本：{{ text }}
""",
        label_line="- LABEL：{# 用一句话说明哪些内容属于这一类 #}",
    ),
}


def first_prompt(experiment: Experiment) -> str:
    words = _WORDS[experiment.language]
    lines = [
        # Jinja would take a label's braces for its own.
        words.label_line.replace("LABEL", f"{{{{ labels[{index}] }}}}" if "{" in label else label)
        for index, label in enumerate(experiment.labels)
    ]
    return words.prompt.replace("LABEL_LINES", "\n".join(lines))


def experiment_text(experiment: Experiment, slips: Mapping[str, str]) -> str:
    words, dataset, model = _WORDS[experiment.language], experiment.dataset, experiment.model
    assert dataset and model and model.price
    lines = [
        f"# {words.try_it}",
        f"name: {_value(experiment.name)}",
        f"language: {experiment.language}",
        f"prompt: {experiment.prompt}",
        "dataset:",
        *(f"  {key}: {_value(value)}" for key, value in dataset.model_dump().items() if value),
        f"# {words.labels}",
        "labels:",
        *(f"  - {_value(label)}" for label in experiment.labels),
    ]
    if slips:
        lines += [f"# {words.slips}", "# aliases:"]
        lines += [f"#   {_value(excerpt(slip, 200))}: {_value(excerpt(meant, 200))}" for slip, meant in slips.items()]
    prices = yaml.safe_dump(model.price.model_dump(exclude_defaults=True), default_flow_style=True, sort_keys=False)
    lines += [
        "model:",
        f"  provider: {model.provider}  # {words.key}",
        f"  name: {model.name}",
        f"  # budget: 5  # {words.budget}",
        f"  prices:  # {words.prices}",
        f"    {model.name}: {' '.join(prices.split())}",
    ]
    return "\n".join(lines) + "\n"


def _value(value: str | Sequence[str]) -> str:
    """As YAML, in quotation marks unless it is safe with none."""
    if not isinstance(value, str):
        return f"[{', '.join(map(_value, value))}]"
    if re.fullmatch(r"[\w./][\w./-]*", value) and value != "null":
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=float("inf")).strip()
