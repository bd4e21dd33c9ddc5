"""The Chinese and English that the lenient reader knows.

Every pattern looks at folded text: lower case, with full-width punctuation turned into ASCII.
"""

import re

from harness.scoring.reading.answer_names import ANSWER_KEYS

_COMMA = r",\s+"


def _any(english: str, chinese: str = "") -> str:
    """A pattern for any of some phrases, which a comma and white space divide. English ones match whole words.

    A search is several times faster if every choice begins with a plain character, so the test for the start of a
    word comes after its first letter.
    """
    by_initial: dict[str, list[str]] = {}
    for phrase in re.split(_COMMA, english):
        initial = phrase[0] if phrase[0].isalpha() else ""
        by_initial.setdefault(initial, []).append(phrase[len(initial) :])
    choices = [f"{initial}(?<![a-z]{initial})(?:{'|'.join(rests)})(?![a-z])" for initial, rests in by_initial.items()]
    return f"(?:{'|'.join(choices + re.split(_COMMA, chinese) if chinese else choices)})"


def _joined(*lists: tuple[str, str]) -> tuple[str, str]:
    return ", ".join(english for english, _ in lists), ", ".join(chinese for _, chinese in lists)


HAN = "\u3040-\u30ff\u3400-\u9fff"
MARKS = " \t\r*_`'\"“”‘’「」『』《》#$"
"""Emphasis and quotation marks, which may stand around a label."""
_MARK = rf"[{MARKS}]"
WRAPPING = rf"[{MARKS}\[\]【】(){{}}<>]"

UNDECIDED = {"", "mixed", "both", "unknown", "unclear", "none", "n/a", "混合", "未知", "不确定", "无法判断"}
FINAL_ONLY = re.compile(_any("final", "最终"))
FINAL = re.compile(_any("final, overall, corrected, revised, updated", "最终, 最后, 总体, 整体, 综合, 更正, 修正"))

# What stands before a label that is stated.

_VERBS = (
    """is, are, be, as, it['’]s, that['’]s, belongs? (?:to|in), falls? (?:in|into), under, express(?:es|ing)?,
    conveys?, conveying, shows?, reflects?, indicates?, has, carries, feels?, fits, matches,
    mak(?:es|ing) (?:it|this), seems, appears, is considered, lean(?:s|ing)?(?: towards?)?, points to(?:wards?)?""",
    """是, 为, 属, 即, 算, 呈, 属于, 归[入到于类], 划分?[入归到], 分到, 定位[在于], 对应, 符合, 涉及, 指向, 偏向?,
    倾向于?, 表达, 体现, 反映, 表现, 呈现, 传达""",
)
_IT = r" (?:it|this|th(?:is|e) \w+)(?: as)?"
_DECIDING = (
    f"""go(?:ing)? with, choose, chose, pick, select, settle on, i(?:['’]d|['’]ll| would| will|['’]m going to)? say,
    classify{_IT}, categori[sz]e{_IT}, label{_IT}, rate{_IT}, call{_IT}, mark{_IT}, give{_IT}, tag{_IT}""",
    "选择?, 改[为成], 给出?, 打",
)
_DEGREE = _any(
    """an?, the, of, one, sense, feeling, category, class, label, clearly, definitely, most, mostly, mainly,
    primarily, predominantly, largely, generally, overall, likely, probably, very, quite, strong, strongly, clear,
    more, actually, really, indeed, still, therefore, thus, simply, just, best""",
    "一种, 一个, 一条, 典型的, 明显的?, 强烈的, 非常, 比较, 了(?:\\w{0,3}对)?, 出, 的",
)
DEGREE = re.compile(rf"(?:{_DEGREE}| )+")
_TO_LABEL = rf"(?:{WRAPPING}|[:\n]|{_DEGREE})*+\Z"
VERB = re.compile(_any(*_joined(_DECIDING, _VERBS)) + _TO_LABEL)
DECIDES = re.compile(_any(*_DECIDING))
OPENS = re.compile(rf"(?:\A|[\n:=>()\[\]【】{{|—–→•]|(?<!\w)-|[^\w\s/、&+%{MARKS}])(?:{_MARK}|{_DEGREE})*+\Z")
"""Nothing but punctuation stands between the label and the start of its clause."""
LINE_VALUE = re.compile(rf"(?:{WRAPPING}|<\w+>|[\s:>•→]|- |[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff])*")
"""What may stand between "Answer:" and the answer."""

_CONCLUDING = (
    """so(?! far), therefore, thus, hence, overall, final, finally, ultimately, in (?:conclusion|summary|short),
    on balance, all in all, taken together, all things considered, actually, really, in fact, on second thoughts?,
    on reflection, wait""",
    """因此, 所以, 故(?![障事意]), 因而, 综上, 综合, 总之, 总体, 总的来[说看], 整体, 最终, 可见, 其实, 实际上?,
    不对, 更正""",
)
CONCLUDES = re.compile(_any(*_CONCLUDING))
_ANSWERS = (
    f"{', '.join(filter(str.isascii, ANSWER_KEYS))}, category, class, fit, match, correct option",
    "答案, 标签, 结论, 结果, 类别",
)
_POST = (
    """it, this, that, i, we, post, tweet, text, review, comment, message, statement, sentence, remark, sentiment,
    emotion, rating, topic, intent, stance""",
    "微博, 帖子, 文本, 评论, 内容, 咨询, 这句话, 这条?, 该条, 本条, 它, 其, 我们?, 情感, 情绪, 倾向, 层次, 需求, 诉求",
)
_AUXILIARY = _any(
    """should, must, would, will, can, ['’]d, ['’]ll, to, be, is, best, here, most, clearly, actually, really,
    expressed, classified, categori[sz]ed, label+ed, rated, described""",
    """应该?, 应当, 可以?, 只能, 被, 将, 把, 更, 最, 主要, 还, 仍然?, 就, 上, 的, 来[说看], 认为, 判[断定]?, 归类?,
    分类, 划分, 确定, 标[注记]""",
)
ABOUT_POST = re.compile(
    rf"(?:\A|(?P<answer>{_any(*_ANSWERS)})|(?P<post>{_any(*_POST)}))(?:{_MARK}|['’](?:d|ll)|{_AUXILIARY})*\Z"
)
"""The subject before a verb is the whole post or the answer, as in "so it is X", and not in "so the food is X"."""

# What stands after a label that is stated.

_KIND = _any(
    """category, class, label, sentiment, emotion, tone, one, review, tweet, post, comment, issue, request, stars?,
    overall, here, instead""",
    """需求, 诉求, 范畴, 的定义(?![是为:]),
    类别, 类型, 层次, 层面, 情感, 情绪, 倾向, 态度, 评价, 这一, 这个, 一?类, 分, 星, 的, 了, 吧""",
)
_BECAUSE = _any("because, since, as, due, given, based, rather, than, not, despite", "因为, 而[非不]")
_ABOUT = _any("about, at, towards?, over, with, for, in, and, but", "问题")
_AFTER_LABEL = rf"(?:(?<=\d) ?(?:/|out of) ?\d+|{_MARK}|[\])】}}]|{_KIND}){{0,12}}+"
CLOSES = re.compile(
    rf"{_AFTER_LABEL}(?:(?P<asks>\?|吗|呢)|\Z|\n|[^\w\s/、&+%=-]|-(?!\w)"
    rf"|(?<= )(?=[{HAN}])|{_BECAUSE}|(?P<loosely>{_ABOUT}))"
)
"""The label ends its clause. It ends it `loosely` in "anger at the delay"."""
PREFERRED = re.compile(
    _AFTER_LABEL
    + _any(
        """(?:fits|works|matches) (?:it |this )?(?:better|best), it is,
        (?:is|seems|would be) (?:the |a )?(?:more|most) (?:appropriate|accurate|fitting|suitable|likely),
        (?:is|seems|would be) (?:the |a )?(?:best|better|closest|right|correct|answer)""",
        "[更最]为?加?(?:贴切|合适|准确|恰当|符合|合理), 才是?对, 才是, 是最(?:贴切|合适|准确|恰当)",
    )
)
"""The label is the subject of a verdict: "X fits best"."""

# Why a label is no answer.

PIVOT = re.compile(
    _any(
        "but(?<!anything but), however, yet, so(?! far), therefore, thus, hence, in fact",
        "但是?, 不过, 然而, 而是, 其实, 实际上?, 实则, 因此, 因而, 所以, 故(?![障事意])",
    )
)
"""After these a sentence starts afresh, so that a "not" before them no longer counts."""
_NOT = (
    """no(?! doubt), not, non, never, neither, nor, none, nothing, cannot, t(?<=n['’]t), without(?! a? ?doubt),
    unable, unlikely, hardly, except, exclud\\w+, rul\\w+ out, reject\\w*, than, instead of, less, far from,
    anything but, wrong, incorrect, mistake, opposite, lacks?, doubt(?<!no doubt)(?<!a doubt)""",
    """不(?![满适便错仅难过被]|如说?是), 没, 无(?![疑奈]), 未(?!来), 否(?<!是否), 非(?!常), 排除, 除了, 难以, 很难,
    误, 错误, 缺[乏少], 与其, 别[选归], 勿""",
)
_MAYBE = (
    """could, might, may, maybe, perhaps, possibl[ye], arguably, either, also, partly, tempt\\w+, consider, check,
    alternatives?, second(?:ary)?(?! thought), runner.up, other(?= \\w), candidates?, options, confidence,
    probability, initial, tentative, preliminary, draft, guess, previous, original, literal, surface, gold,
    expected, opening, beginning, start, first, ending, half, part, words?, phrase, wording, emoji, hashtag""",
    """可能(?<![最很]可能), 或许, 也许, 也, 考虑, 次要, 其次, 次选, 备选, 候选, 可选, 选项, 置信, 概率, 初步, 初始,
    原[始本来先], 开头, 结尾, 前半, 后半, 部分, 词, 第[一二]句""",
)
DOUBTS = re.compile(_any(*_joined(_NOT, _MAYBE)))
"""In a label's clause, these deny it, weigh it, or give it to only a part of the post."""
SUPPOSES = re.compile(
    _any(
        """if(?! i (?:had|have|must)), unless, whether, suppose, assuming, otherwise, at first, initially, normally,
        usually, on the surface, superficially, literally, face value, although(?!.*,), while(?!.*,), for example,
        example, previous, earlier, stretch, naive\\w*, only when, some(?:one| people| readers| would),
        many (?:people|would), others, says, say(?<!i say)(?<!['’]d say)(?<!i would say)(?<!ll say)(?<!to say),
        said, claims?, asks?, asked, wrote, writes""",
        """如果, 假如, 假设, 若(?!干), 要是, 除非, 否则, 是否(?!.*:), 表面, 字面, 乍, 看似, 起初, 一开始, 通常,
        一般, 虽然?(?!.*,), 例如, 比如, 示例, 只有.*才, 上一[条个], 之前的, 有人, 很多人, 声称, 写道""",
    )
)
"""These cast doubt on the rest of their sentence, or put it in another's mouth."""
CONDITION = re.compile(
    _any(
        "if(?! i (?:had|have|must)), unless, otherwise, examples?, not(?=\\W*\\Z)",
        "如果, 假如, 若(?!干), 否则, 例如, 比如, 示例",
    )
)
"""What keeps a line that ends in a colon from introducing the answer."""
QUOTES = re.compile(r"\W*(?:text|post|tweet|review|input|question|微博|原文|文本|帖子|问题) ?\d?\W{0,2}:\W*\w")
"""A line that repeats the post."""
DENIED_BEFORE = re.compile(
    _any("not, never, [a-z]+n['’]t(?: be)?", "不是, 不属于, 不算, 并?非, 排除, 不应该?[是归]为?") + _TO_LABEL
)
_NO = _any(
    "no, none, false, n/a, not (?:applicable|present|really|here|relevant), unlikely, wrong, incorrect, ruled out",
    "否, 无, 没有, 不是, 不对, 不符合?, 不涉及, 不适用, 不相关, 无关, 排除",
)
DENIED_AFTER = re.compile(
    rf"{_AFTER_LABEL}(?:[:(|—–→-]+{_MARK}*(?:[✗✘×❌]|(?:{_NO}|0%?){_MARK}*(?:[\n,;。)|]|\.(?!\d)|\Z))"
    rf"|:{_MARK}*{_any(*_NOT)}|"
    + _any(
        "(?:does|is|would)(?: not|n['’]t) (?:fit|apply|right|correct), is (?:wrong|incorrect)",
        "并?不(?:对|合适|适用|符合|成立|准确), 是(?:错|不对), 可以?排除",
    )
    + ")"
)
LIST_DENIED = re.compile(r"[^\n.。;]{0,40}?(?:无关|排除|[都均]不|do(?: not|n['’]t) (?:fit|apply)|ruled out)")
"""As in "X and Y do not fit"."""
WEIGHED_AFTER = re.compile(
    rf"{_AFTER_LABEL}[,(]? ?"
    + _any(
        "if, unless, only, at first, on the surface, in (?:form|wording|theory|appearance), for (?:example|now), maybe",
        "如果, 的话, : ?是?指(?!出), : ?(?:means|refers)",
    )
)
_OR = _any("or, versus, vs", "或者?, 还是")
OR_AFTER = re.compile(rf"{_AFTER_LABEL}(?:\([^()\n]{{0,30}}\))?[,(]? ?(?:{_OR}|[/、])")
_AND = _any(
    "and, to, also, possibly, maybe, perhaps, then, as well as",
    "和, 与, 以?及, 兼, 也, 又, 同时, 可能, [也又时能](?:属于|涉及|是), 同时(?:属于|涉及|是), 可能是",
)
LINK = re.compile(rf"(?:\([^()\n]{{0,30}}\))?(?:{WRAPPING}|[,;/、|&+•-]|\n(?!\n)|<br>|\d[.)]|{_OR}|{_AND})*")
"""All that stands between two labels of one list."""

# How an answer is taken back.

_BUT = (
    "but, however, yet, although, though, actually, in fact, really, instead, whereas",
    "但, 不过, 然而, 可是, 其实, 实际, 实则, 而(?![且非不])",
)
BUT = re.compile(_any(*_BUT))
BUT_NEXT = re.compile(rf"{_AFTER_LABEL}[\s,.;。—-]*{_any(*_BUT)}(?!是?{_MARK}*(?:not\b|并?不[是属涉]))")
"""The very next clause turns against what was said, other than by denying some label."""
_INTERJECTION = _any(
    "wait, no wait, no, nope, oops, sorry, hold on, correction, edit, update, just kidding", "等等, 等一下, 不, 抱歉"
)
_VOID = "(?:答案|判断)?作废"
_WITHDRAWAL = _any(
    """on second thoughts?, on reflection, scratch that, strike that, ignore th(?:at|is), disregard th(?:at|is),
    forget that, never mind, i was wrong, i take (?:that|it|this) back, i retract, i withdraw, i misread,
    i made a mistake, i changed? my, let me (?:reconsider|correct|rethink|revise), final (?:answer|label) is,
    th(?:at|is)(?: answer)?(?:['’]s| is| was| would be) (?:wrong|incorrect|a mistake), or is it,
    th(?:at|is)(?: answer)?(?:['’]s| is| was| can| does)(?:n?['’]t| ?not)(?: be| seem| quite)? (?:right|correct)""",
    f"""最终答案[是为], [这那]个?(?:答案|判断)?(?:是|并|好像|似乎)?(?:不对|错|有误|不太?[准正]确),
    不对(?![{HAN}]), 错了, [说搞看弄判]错了, 我[说搞看弄判]?错了, 更正, 纠正, 以上{_VOID}, 上述{_VOID}, [该此]{_VOID},
    答案作废, 判断作废, 作废, [收撤]回, 我[收撤]回, 再想想, 再一想, 仔细一?想, 转念, 重新(?:考虑|判断)""",
)
_FILLER = "(?:but|oh|hmm|actually|so|the|my|但是?|哦|啊|嗯),? ?"
RETRACTS = re.compile(
    r"[\n,.;!。(—-][ *]*+"
    rf"(?:{_FILLER}(?:{_FILLER})?|)(?:{_INTERJECTION}[ *]*[,.:!。—-]|{_WITHDRAWAL})"
)
"""Only at the start of a clause, which keeps the search quick and "a long wait, ..." out of it."""
GIVES_UP = re.compile(
    r"(?:cannot|can['’]t|unable to|hard to|impossible to) (?:be )?(?:say|tell|decide|determine|classif)"
    r"|[i'’][ms] (?:unclear|not sure|unsure)|(?:无法|难以|不能|很难)(?:判断|确定|分类|归类)"
)
NEXT_POST = re.compile(r"\n[ *#>]*(?:\d+[.)、]|[-\"“]|(?!reason|expla|analy|理由|分析|解释|原因)[^\n:]{1,20}:)")
"""A line that starts another entry, as when a model goes on to make up more posts and answer them."""

_POST_IS = (
    "it(?:['’]s| is), this is, tweet, post, text, review, sentiment, emotion",
    "微博[是属应], 帖子[是属应], 这[是属应], 它[是属应]",
)
CUE = re.compile(_any(*_joined(_CONCLUDING, _ANSWERS, _DECIDING, _BUT, _POST_IS)))
"""A sentence with none of these, before the label or else `CUE_AFTER` it, overturns no answer."""
CUE_AFTER = re.compile(rf"[{MARKS}\]】]*+(?:.?.?[更最才]|(?:[a-z]++ )?(?:fits|works|matches|is|it|seems|would)\b)")
