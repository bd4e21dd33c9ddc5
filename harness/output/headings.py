"""The headings of charts and sheets, in the experiment's language."""

_CHINESE = {
    "id": "编号",
    "text": "微博原文",
    "gold": "真实标签",
    "predicted": "预测标签",
    "status": "状态",
    "reply": "模型回复",
    "repeat": "轮次",
    "metric": "指标",
    "value": "数值",
    "ci_low": "区间下限",
    "ci_high": "区间上限",
    "undefined": "无定义",
    "slice": "分组",
    "label": "标签",
    "count": "数量",
    "denominator": "分母",
    "raw": "原始占比",
    "corrected": "校正占比",
    "unparsed": "未解析",
    "refused": "被拒绝",
    "empty": "空文本",
}


def heading(english: str, language: str) -> str:
    return _CHINESE[english] if language == "zh" else english
