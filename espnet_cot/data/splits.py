"""Dealing whole conversations to train, dev and test, so that adding some moves none."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from espnet_cot.console.errors import UserError
from espnet_cot.data.settings import SplitSettings
from espnet_cot.files.fingerprints import seed_from

log = logging.getLogger(__name__)

DRAWN_SETS = ("train", "dev", "test")


def assign_sets(
    own_sets: Mapping[str, str | None],
    settings: SplitSettings,
    lent: Mapping[str, str],
    names: Sequence[str] = DRAWN_SETS,
    fixed: Collection[str] = (),
    drawn_as: Mapping[str, str] = {},
) -> tuple[dict[str, str], dict[str, str]]:
    """Give each conversation a set: the one that conf names, else its corpus's own, else by a hash of its name.

    Unless it is `fixed`, a corpus's own training data is drawn on for a set that no corpus brings.
    A small corpus may leave a set empty, which then borrows a conversation. `lent` holds the loans of earlier runs,
    and comes back with the new ones, for a loan must outlast the growth of the corpus.
    """
    places = {f"#{n}": name for n, name in enumerate(sorted(own_sets), 1) if f"#{n}" not in own_sets}  # as in a pack
    dev_calls, test_calls = ([places.get(c, c) for c in calls] for calls in (settings.dev_calls, settings.test_calls))
    named = dict.fromkeys(dev_calls, "dev") | dict.fromkeys(test_calls, "test")
    if unknown := sorted(named.keys() - own_sets.keys()):
        raise UserError(f"split names {unknown[0]}, which is no conversation with an exchange")
    if both := sorted({*dev_calls} & {*test_calls}):
        raise UserError(f"split names {both[0]} for both dev and test")
    open_sets, brought = set(names) - set(named.values()), set(own_sets.values())
    free = [c for c, given in own_sets.items() if given in (None, "train") and c not in named and c not in fixed]
    sets = {conversation: named.get(conversation) or given or "train" for conversation, given in own_sets.items()}
    draws = {each: seed_from("split", drawn_as.get(each, each)) / 2**64 for each in free}
    for conversation in free:
        drawn = lent.get(conversation) or _drawn_set(draws[conversation], settings)
        if drawn in open_sets and not (own_sets[conversation] and drawn in brought):
            sets[conversation] = drawn
    lent = dict(lent)
    for empty in (name for name in names if name not in sets.values()):
        if empty not in DRAWN_SETS:
            raise UserError(f"the corpus of the set {empty} gives no exchange under the `turns` settings")
        sizes = Counter(sets.values())
        if not (spare := [conversation for conversation in free if sizes[sets[conversation]] > 1]):
            raise UserError(
                f"no conversation is left for the {empty} set: {len(free)} have an exchange and no set of their own, "
                "and train, dev and test need one each; add calls, or set split.test_share=0"
            )
        chosen = min(spare, key=lambda conversation: (sets[conversation] != "train", draws[conversation]))
        sets[chosen] = lent[chosen] = empty
        log.info("No conversation fell to %s, which takes %s", empty, chosen)
    return sets, lent


def _drawn_set(draw: float, settings: SplitSettings) -> str:
    # From opposite ends, so that changing one share leaves the other set alone.
    return "test" if draw < settings.test_share else "dev" if draw >= 1 - settings.dev_share else "train"
