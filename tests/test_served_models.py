"""Which model really answered, as the server names it."""

from tests.support.healthy import ROWS, healthy
from tests.support.mock import completion


def test_a_run_answered_by_two_models_shows_each_and_is_no_baseline(project, mock):
    def respond(request):
        is_fallback = int("".join(filter(str.isdigit, request.post))) % 2
        return completion("其他", extra={"model": "small"}) if is_fallback else healthy(request, model="large")

    project.experiment(mock(lambda request: healthy(request, model="large")).url, ROWS)
    project.cli("run", "exp.yaml", "--name", "pure")
    project.experiment(mock(respond).url)
    shown = project.cli("run", "exp.yaml", "--name", "mixed").stdout
    (found,) = [one for one in project.json("show", "mixed")["findings"] if one["code"] == "several_models"]
    scores = [(model["name"], model["replies"], round(model["accuracy"], 3)) for model in found["models"]]
    assert scores == [("large", 30, 0.8), ("small", 30, 0.333)]
    project.cli(
        "check", "exp.yaml", "--baseline", "pure", "--run", "mixed", "--markdown", "a.md", "--html", "a.html", code=1
    )
    pages = [
        (project.folder / name).read_text(encoding="utf-8") for name in ("runs/mixed/report.html", "a.html", "a.md")
    ]
    compared, listed = project.cli("compare", "pure", "mixed", code=1).stdout, project.cli("history").stdout
    for text in (shown, *pages, compared, listed, project.cli("rank", "pure", "mixed").stdout):
        assert "small gave 30 replies" in text and "0.333" in text
    assert "several models" in project.error("accept", "mixed")


def test_another_served_model_is_among_the_changes(project, mock):
    served = ["old"]
    project.experiment(mock(lambda request: healthy(request, model=served[-1])).url, ROWS)
    project.cli("run", "exp.yaml", "--name", "a")
    served.append("new")
    project.write("prompt.j2", "请仔细分类。\n微博：{{ text }}\n")
    project.cli("run", "exp.yaml", "--name", "b")
    result = project.json("compare", "a", "b")
    assert (result["changed"], result["changes"]["model"]) == (["prompt", "model"], "served as old → new")


def test_a_models_own_score_is_of_the_replies_that_it_is_said_to_have_given(project, mock):
    def respond(request):
        if request.post == ROWS[1][0]:
            return completion("", "content_filter", extra={"model": "large"})
        return healthy(request, model="small" if request.post == ROWS[-1][0] else "large")

    project.experiment(mock(respond).url, ROWS)
    result = project.json("run", "exp.yaml")
    (found,) = [one for one in result["findings"] if one["code"] == "several_models"]
    assert result["counts"]["refused"] == 1
    assert [model["replies"] for model in found["models"]] == [len(ROWS) - 2, 1]
