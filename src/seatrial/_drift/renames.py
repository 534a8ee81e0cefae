"""Telling a renamed item from one that went while another came. When in doubt, it is not a rename."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from typing import NamedTuple

from seatrial._core.json_values import Json, JsonObject, same_json
from seatrial._drift.change import as_object
from seatrial._snapshot.model import members

Items = Mapping[str, JsonObject]

# A key that more items share than this points at none of them. The cap keeps the search linear.
_MOST_PER_KEY = 8
# How far the best match must be ahead of the next, on both sides: a tool split in two was not renamed.
_LEAD = 0.15

_ACTIONS = {
    verb: action
    for action, verbs in {
        "read": "get fetch read retrieve show print list find search query lookup describe view load",
        "create": "create add new insert make",
        "update": "update edit set modify change patch write",
        "manage": "manage",
        "delete": "delete remove drop destroy erase clear purge",
    }.items()
    for verb in verbs.split()
}
_FILLER = frozenset(re.findall(r"\w+", "a an and are as at be by can for from in is it of on or that the this to with"))


class _Profile(NamedTuple):
    spelling: str  # the name without case or separators
    name: frozenset[str]
    subject: frozenset[str]  # the words of the name, but for verbs
    actions: frozenset[str]
    description: str  # empty unless it is this item's alone
    words: frozenset[str]
    parameters: JsonObject


def renamed_items(old: Items, new: Items) -> dict[str, str]:
    """For tools or prompts, the new name of each that was renamed."""
    gone, come = _profiles(old, new), _profiles(new, old)
    holders: dict[Hashable, list[str]] = {}
    for name, profile in come.items():
        for key in _index_keys(profile):
            holders.setdefault(key, []).append(name)
    forward: dict[str, list[tuple[float, str]]] = {}
    backward: dict[str, list[tuple[float, str]]] = {}
    for name, profile in gone.items():
        groups = (holders.get(key, ()) for key in _index_keys(profile))
        for other in {other for group in groups if len(group) <= _MOST_PER_KEY for other in group}:
            if score := _likeness(profile, come[other]):
                forward.setdefault(name, []).append((score, other))
                backward.setdefault(other, []).append((score, name))
    choices = {other: _clear_best(scores) for other, scores in backward.items()}
    best = {name: _clear_best(scores) for name, scores in forward.items()}
    return {name: other for name, other in best.items() if other is not None and choices[other] == name}


def moved_resources(old: Items, new: Items) -> dict[str, str]:
    """The new URI of each resource that kept its name."""
    pairs = _matched(old, new, lambda _, item: _text(item.get("name")))
    return {before: after for before, after in pairs.items() if before not in new and after not in old}


def renamed_arguments(gone: Items, come: Items) -> dict[str, str]:
    pairs = _matched(gone, come, lambda name, _: _spelling(name))
    taken = set(pairs.values())
    described = _matched(gone, come, lambda _, argument: _text(argument.get("description")))
    return {before: after for before, after in described.items() if after not in taken} | pairs


def _matched(old: Items, new: Items, trait: Callable[[str, JsonObject], str]) -> dict[str, str]:
    """The pairs that share a trait which no other item on either side has."""

    def sole_holders(items: Items) -> dict[str, str]:
        traits = {name: trait(name, item) for name, item in items.items()}
        counts = Counter(traits.values())
        return {value: name for name, value in traits.items() if value and counts[value] == 1}

    holders = sole_holders(new)
    return {name: holders[value] for value, name in sole_holders(old).items() if value in holders}


def _profiles(items: Items, others: Items) -> dict[str, _Profile]:
    descriptions = Counter(_text(item.get("description")) for item in items.values())
    profiles = {}
    for name in items.keys() - others.keys():
        item, name_words = items[name], _words(name)
        description = _text(item.get("description"))
        profiles[name] = _Profile(
            spelling=_spelling(name),
            name=name_words,
            subject=name_words.difference(_ACTIONS),
            actions=frozenset(_ACTIONS[word] for word in name_words if word in _ACTIONS),
            description=description if descriptions[description] == 1 else "",
            words=_words(description[:600]),
            parameters=as_object(as_object(item.get("inputSchema")).get("properties"))
            or members(item.get("arguments")),
        )
    return profiles


def _index_keys(profile: _Profile) -> Iterator[Hashable]:
    yield "name", profile.spelling
    yield "subject", profile.subject
    if profile.description:
        yield "description", profile.description
    if profile.parameters:
        yield "parameters", frozenset(profile.parameters)
    yield from sorted(profile.subject)[:12]


def _likeness(old: _Profile, new: _Profile) -> float:
    """How surely two items are one: zero without enough evidence, and otherwise higher is surer."""
    if old.spelling and old.spelling == new.spelling:
        return 10
    same_description = bool(old.description) and old.description == new.description
    opposed = old.actions and new.actions and old.actions.isdisjoint(new.actions)
    if opposed and (not same_description or "delete" in old.actions | new.actions):
        return 0
    wording = _overlap(old.words, new.words)
    parameters = _overlap(old.parameters.keys(), new.parameters.keys())
    same_parameters = bool(old.parameters) and same_json(old.parameters, new.parameters)
    if same_description:
        convincing = parameters >= 0.5 or len(old.words) >= 4
    elif _swaps_subject(old, new):
        convincing = False
    elif old.subject and new.subject and (old.subject <= new.subject or new.subject <= old.subject):
        convincing = (same_parameters and wording >= 0.2) or (parameters >= 0.5 and wording >= 0.4)
    else:
        distinctive = same_parameters and len(old.parameters) >= 2 and old.words != new.words
        convincing = (distinctive and wording >= 0.5) or (parameters >= 0.6 and 0.8 <= wording < 1)
    return convincing * (same_description + wording + parameters + 2 * _overlap(old.subject, new.subject))


def _swaps_subject(old: _Profile, new: _Profile) -> bool:
    """Whether the descriptions differ just as the names do, as with get_user and get_order."""
    before, after = (old.subject, new.subject) if old.actions & new.actions else (old.name, new.name)
    lost, gained = before - after, after - before
    return bool(lost & (old.words - new.words)) and bool(gained & (new.words - old.words))


def _clear_best(scores: list[tuple[float, str]]) -> str | None:
    (score, name), *rest = sorted(scores, reverse=True)
    return name if not rest or score - rest[0][0] >= _LEAD else None


def _overlap(left: Set[str], right: Set[str]) -> float:
    return 2 * len(left & right) / (len(left) + len(right)) if left or right else 1.0


def _words(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return frozenset(word.removesuffix("s") if len(word) > 3 else word for word in words if word not in _FILLER)


def _spelling(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _text(value: Json) -> str:
    return value.strip() if isinstance(value, str) else ""
