"""The names under which a reply gives its answer: in a line such as "Label: X", in JSON or as a tag."""

ANSWER_KEYS = (
    *("answer", "label", "verdict", "classification", "prediction", "decision", "conclusion", "choice"),
    *("答案", "标签", "结论", "分类", "归类", "判断", "判定", "结果"),
)
TOPIC_KEYS = (
    *("category", "class", "result", "output", "overall", "final", "sentiment", "emotion", "polarity", "stance"),
    *("rating", "score", "topic", "intent"),
    *("类别", "类型", "层次", "层级", "情感", "情绪", "倾向", "极性", "立场", "评分", "主题", "意图", "回答", "输出"),
)
"""These often head the answer too, but at times only a step on the way to it."""
