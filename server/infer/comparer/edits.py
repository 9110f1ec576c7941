"""Changes a statement by a word or so.

The written duplicates are all paraphrases, and the written pairs that differ by one word are nearly all replacements.
Without these edits, the model takes "I prefer a window seat" to replace "I prefer window seats".
"""

import random
import re

VERB = (
    r"(?=(?:live|work|like|love|prefer|hate|enjoy|use|drive|drink|eat|play|take|go|run|teach|study|own|rent|keep|wear"
    r"|speak|ride|cook|read|swim|smoke|pay|manage|have an?)\b)"
)
LIKING = r"(?=(?:like|love|prefer|hate|enjoy|want|need)\b)"
STATE = r"^我(?=住|在|是|喜欢|爱|每|用|开|养|有)"
# A pattern, and what may stand in its place.
Edit = tuple[str, list[str]]
HARMLESS: list[Edit] = [
    (rf"(?i)^(I|we) {VERB}", [rf"\1 {word} " for word in ("still", "do", "actually", "currently", "generally")]),
    (rf"(?i)\b(I|we) {LIKING}", [rf"\1 {word} " for word in ("really", "much", "always", "definitely", "absolutely")]),
    (r"(?i)\b(I (?:like|love|enjoy|hate) [\w ]+)\.?$", [r"\1 a lot.", r"\1 so much.", r"\1 very much."]),
    (r"(?i)\b(like|love|prefer|hate|enjoy|want|use|wear|take) an? ((?:\w+ )?\w+[^\Wsy])\b", [r"\1 \2s"]),
    (r"(?i)\b(like|love|prefer|hate|enjoy|want|use|wear|take) ((?:\w+ )?\w+[^\Wsiue])s\b", [r"\1 a \2", r"\1 the \2"]),
    (r"(?i)\b(?:the|an?|always|really|usually|very|please) ", [""]),
    (r"\bI'm ", ["I am ", "im ", "I'm still ", "I'm currently "]),
    (r" is ", ["'s ", " is still "]),
    (r"(?<=\d),(?=\d{3})", [""]),
    (r"\bevery (\w+day)\b", [r"on \1s", r"each \1"]),
    (r"([a-z])\.$", [r"\1, by the way.", r"\1, as you know.", r"\1 btw"]),
    (STATE, ["我一直", "我还是", "我其实", "我现在", "我目前", "我确实"]),
    (r"(?<![不最很])喜欢", ["很喜欢", "比较喜欢", "特别喜欢", "挺喜欢", "爱"]),
    (r"(喜欢|要|想要)(\w\w)的", [r"\1\2一点的", r"\1\2些的", r"\1比较\2的"]),
    (r"(?<=我)的|(?<=我们)的|一(?=[个只名辆家位台])|^请|都|很", [""]),
    (r"。$", ["哦", "呢", "啊", "哈"]),
]
ENDING: list[Edit] = [
    (rf"(?i)^(I|we) {VERB}", [r"\1 used to ", r"\1 no longer ", r"\1 don't "]),
    (r"(?i)^(I|we) (liv|lik|lov|us|smok|manag)e\b", [r"\1 \2ed"]),
    (r"(?i)^(I|we) (work|play|own|rent)\b", [r"\1 \2ed"]),
    (r"^I'm (?=an? )", ["I was ", "I used to be ", "I'm no longer "]),
    (STATE, ["我以前", "我曾经", "我原来"]),
]


def edited(statement: str, edits: list[Edit]) -> str | None:
    """The statement after one of the edits that fit it. Those that stand earlier are likelier."""
    fitting = [edit for edit in edits if re.search(edit[0], statement)]
    if not fitting:
        return None
    pattern, replacements = min(random.choices(fitting, k=2), key=edits.index)
    return re.sub(pattern, random.choice(replacements), statement, count=1)
