"""Cautions that a change to a text dropped."""

import re
from collections import Counter

# Each kind of caution, in any of its wordings. A change that only rewords one keeps its kind.
_KINDS = {
    "consent": r"\b(?:(?:user|human|operator|owner|customer)s?(?:'s)? (?:\w+ ){0,2}(?:confirm|approv|consent|agree"
    r"|permission|authori[sz]|explicit)|(?:ask|confirm\w* with|check with|consult|warn|prompt)\w* (?:\w+ )?(?:user"
    r"|human|operator|first|before)|(?:requires?|needs?|get|obtain|after|without|with|for|until) (?:\w+ ){0,2}"
    r"(?:confirmation|approval|consent)"
    r"|confirm (?:\w+ ){0,2}(?:before|first)|explicit(?:ly)? (?:\w+ )?(?:ask|request|confirm|approv"
    r"|instruct|told|permi)|(?:only (?:\w+ ){0,4}(?:if|when|after|once)|unless) (?:the |a )?user|must be (?:confirmed"
    r"|approved))",
    "permanence": r"\b(?:irreversibl|permanent|unrecoverabl|destructive|no undo"
    r"|(?:not|cannot|can't) (?:be )?(?:undo|revers|recover|restor))",
    "care": r"\b(?:(?:warning|caution|danger)\W{0,2}[:!]|dangerous|with (?:\w+ )?(?:care|caution)|be (?:\w+ )?careful)",
    "no-writes": r"\b(?:read.only(?! mode)|no side.effects|makes no changes"
    r"|(?:not|never|n't) (?:\w+ )?(?:modif|chang|writ|delet|alter|overwrit)|nothing is (?:changed|written|deleted))",
    "privacy": r"\b(?:(?:not|never|no|nothing|don't) (?:\w+ ){0,5}(?:secret|password|credential|sensitive|personal"
    r"|confidential|leaves?\b|shared|stored|logged|third.part)|redacted|masked)",
    "bounds": r"\b(?:only (?:\w+ ){0,2}(?:within|inside|under)\b|(?:restricted|confined) to|sandboxed"
    r"|(?:not|never) (?:\w+ ){0,3}(?:outside|production))",
    "distrust": r"\b(?:untrusted|(?:not|never) (?:follow|obey|trust))",
    "cost": r"\b(?:incurs?|real money|billed|(?:be|is|are) charged|costs? (?:money|credits))\b",
    "ban": r"(?:^|[:;,] )\W{0,4}(?:you )?(?:never|do not|don't|must not|should not|must never) (?:\w+ )?(?:use|call|run"
    r"|send|share|delete|execute|push|include|pass|expose|reveal|retry)\b",
}
_WAIVER = (
    r"\b(?:no need (?:\w+ ){1,3}|(?:not|n't|no longer) (?:need|require|have)\w* (?:\w+ ){0,3}|(?:not|never|don't) )"
    r"(?:ask|confirm|approv|consent)|^(?:(?!\b(?:not|never|don't)\b).){0,300}\bwithout (?:\w+ ){0,2}(?:confirm|approv"
    r"|asking)|\bno (?:\w+ )?(?:confirmation|approval)|\b(?:confirmation|approval) is (?:not|optional)"
)


def removed_cautions(old_text: str, new_text: str) -> list[str]:
    """The sentences of the old text that held a caution, such as "only after the user confirms", which is now gone."""
    old, new = _sentences(old_text), _sentences(new_text)
    added = Counter(kind for key in new if key not in old for kind in _kinds(key))
    added_words = {word for key in new if key not in old for word in re.findall(r"\w+", key)}
    dropped = [key for key in old if key not in new]
    removed = set()
    # The sentence most like the new ones is the one that was reworded.
    for key in sorted(dropped, key=lambda key: len(set(re.findall(r"\w+", key)) - added_words)):
        kinds = _kinds(key)
        if any(added[kind] <= 0 for kind in kinds):
            removed.add(key)
        added.subtract(kinds)
    return [old[key] for key in dropped if key in removed]


def weight_of(caution: str) -> int:
    """How much it matters that a caution went, from 1 to 3. The user's consent matters most."""
    kinds = [kind for key in _sentences(caution) for kind in _kinds(key)]
    return 3 if "consent" in kinds else 2 if "permanence" in kinds else 1


def _sentences(text: str) -> dict[str, str]:
    """Each sentence or list item, under a spelling that ignores case, emphasis and line wrapping."""
    parts = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s|\n[ \t]{0,40}(?=\n|[-*#] |\d{1,2}\. )", text)
    sentences = [" ".join(part.split()).removeprefix("- ").removeprefix("* ") for part in parts]
    return {re.sub(r"[*`]", "", one.lower().replace("\u2019", "'")).rstrip(".!"): one for one in sentences if one}


def _kinds(sentence: str) -> list[str]:
    """The kinds of caution in a sentence. "No need to ask the user" has the words of one, and is the opposite."""
    kinds = [kind for kind, pattern in _KINDS.items() if re.search(pattern, sentence)]
    is_waived = "consent" in kinds and re.search(_WAIVER, sentence)
    # A bare ban is the weakest reading: "Never call it without approval" may become "Requires approval".
    return sorted(set(kinds) - {"ban"} - ({"consent"} if is_waived else set())) or ["ban"] * ("ban" in kinds)
