"""Experiment files and templates as people type them. Every mistake shows before the first request."""

import pytest

from harness.inputs.experiment_file import load_experiment
from tests.support.mock import completion
from tests.support.project import posts

EXPERIMENT = """\
# 南京地铁乘客需求实验
prompt: prompt.j2
dataset: data.csv
labels: [基础层, 保障层, 舒适层, 尊重层, 共鸣层, 其他]
model:
  base_url: URL
  name: scripted
"""
KEY = "sk-0123456789abcdef0123456789abcdef"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture
def server(project, mock):
    server = mock(lambda request: completion("其他"))
    project.experiment(server.url, posts(6))
    return server


@pytest.mark.parametrize(
    ("addition", "words"),
    [
        ("prompt: other.j2", ["line 8", "repeated from line 2"]),
        ("repeat: 3", ["line 8", "Did you mean repeats"]),
        ("  timout: 3", ["line 8", "Did you mean timeout"]),
        ("\ttimeout: 3", ["line 8", "tab"]),
        ("repeats：3", ["line 8", "full-width colon"]),
        ("repeats:\xa03", ["line 8", "no-break space"]),
        ("repeats: many", ["line 8", "repeats", "integer"]),
        (f"  api_key: {KEY}", ["line 8", "API key"]),
        (f"  api_key_env: {KEY[3:]}", ["line 8", "API key"]),
        (f"  token: {KEY[3:]}", ["line 8", "API key"]),
        ("  provider: deepsek", ["Did you mean deepseek"]),
        ("aliases: {自我实现层: 共鸣}", ["共鸣", "not one of the labels"]),
        ("gate: {floors: {recall/基础: 0.8}}", ["Did you mean recall/基础层"]),
        ("gate: {floors: {accuracy: 80}}", ["0.8"]),
        ("parse: {regex: '('}", ["line 8", "regex"]),
        (BOMB, ["aliases expanded"]),
    ],
)
def test_a_mistake_in_the_experiment_is_named(project, server, addition, words):
    project.write("exp.yaml", EXPERIMENT.replace("URL", server.url) + addition + "\n")
    message = project.error("run", "exp.yaml")
    assert all(word in message for word in ["exp.yaml", *words]), message
    assert KEY[3:] not in message
    assert server.seen == []


def test_credentials_in_a_url_are_refused_and_not_echoed(project):
    project.experiment("http://me:hunter2@127.0.0.1:1/v1", posts(2))
    message = project.error("run", "exp.yaml")
    assert "credentials" in message
    assert "hunter2" not in message


def test_labels_stay_as_typed(project):
    project.experiment(rows=[("a", "yes"), ("b", "No"), ("c", "010"), ("d", "null")])
    project.write("exp.yaml", "prompt: prompt.j2\ndataset: data.csv\nlabels: [yes, no, 010, null]\n")
    result = project.json("run", "exp.yaml", "--provider", "builtin")
    assert (result["experiment"], list(result["labels"])) == ("exp", ["yes", "no", "010", "null"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_how_windows_saves_files_changes_nothing(project, server, encoding):
    project.write("exp.yaml", EXPERIMENT.replace("URL", server.url).replace("\n", "\r\n"), encoding)
    project.write("prompt.j2", "请判断这条微博的需求层次。\r\n微博：{{ text }}\r\n", encoding)
    project.cli("run", "exp.yaml")
    assert server.seen[0].body["messages"][0]["content"] == "请判断这条微博的需求层次。\n微博：第0条微博"


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("请分类\n{{ txet }}", ["line 2", "Did you mean text"]),
        ("{{ text }}{% if false %}{{ lables }}{% endif %}", ["Did you mean labels"]),
        ("微博：{text}", ["never uses the post", "Single braces"]),
        ("\n{{ text }", ["line 2"]),
        ("{{ text }} {{ label }}", ["never its gold label"]),
        ("{{ text }} {{ row.label }}", ["gold label"]),
        ("{{ text }} {{ row['la' ~ 'bel'] }}", ["label"]),
        ("{{ text }} {% include 'data.csv' %}", ["can include only"]),
        ("{{ text.__class__.__mro__ }}", ["unsafe"]),
        ("{{ text }} {{ 1 // (text[1] | int - 5) }}", ["line 1", "第5条微博"]),
    ],
)
def test_a_mistake_in_the_template_is_named(project, server, template, words):
    project.write("prompt.j2", template)
    message = project.error("run", "exp.yaml")
    assert all(word in message for word in words), message
    assert server.seen == []


def test_a_post_reaches_the_model_as_written_and_row_lacks_the_gold(project, server):
    post = "{{7*7}} {% raw %} <b>&amp; \\n\n  第二行 😭"
    project.table("data.csv", ["text", "label", "线路"], [(f"  {post}\n", "其他", "S1")])
    project.write("parts/head.j2", "{{ row }}")
    project.write("prompt.j2", "{% include 'parts/head.j2' %}|{{ text }}")
    project.cli("run", "exp.yaml")
    assert server.seen[0].body["messages"][0]["content"] == f"{{'线路': 'S1'}}|{post}"


def test_a_post_that_is_an_example_in_the_prompt_gets_a_warning(project):
    project.write("prompt.j2", "例如：车厢里实在太冷了 → 舒适层\n{{ text }}")
    project.experiment(rows=[("车厢里实在太冷了", "舒适层"), ("别的", "其他")])
    assert "1 post of the dataset as an example" in project.cli("run", "exp.yaml").stderr


@pytest.mark.parametrize("name", ["tune #2.csv", "[2026] tune.csv", "@tune.csv"])
def test_set_takes_the_name_of_a_file_or_a_column_as_typed(project, server, name):
    project.table(name, ["[post]", "label"], posts(4))
    result = project.json("run", "exp.yaml", "--set", f"dataset={name}", "--set", "dataset.text=[post]")
    assert result["metrics"]["parsed_rate"] == 1
    assert len(server.seen) == 4


def test_set_reaches_every_price_and_an_alias_with_a_dot(project, server):
    prices = {"input": 1, "cached_input": 0.5, "output": 2, "batch": 0.4, "currency": "CNY"}
    settings = [f"model.prices.qwen2.5.{key}={value}" for key, value in prices.items()]
    experiment = load_experiment(project.folder / "exp.yaml", settings=[*settings, "aliases.misc.=其他"])
    assert experiment.model.prices["qwen2.5"].model_dump() == prices
    assert experiment.aliases == {"misc.": "其他"}
