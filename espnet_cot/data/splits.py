"""Dealing whole conversations to train, dev and test, so that adding some moves none."""

from collections.abc import Mapping, Sequence

from espnet_cot.data.settings import SplitSettings
from espnet_cot.errors import UserError
from espnet_cot.files.fingerprints import seed_from


def assign_sets(
    own_sets: Mapping[str, str | None],
    settings: SplitSettings,
    lent: Mapping[str, str],
    names: Sequence[str] = ("train", "dev", "test"),
) -> tuple[dict[str, str], dict[str, str]]:
    """Give each conversation a set: the one that conf names, else its corpus's own, else by a hash of its id.

    A small corpus may leave a set empty, which then borrows a conversation. `lent` holds the loans of earlier runs,
    and comes back with the new ones, for a loan must outlast the growth of the corpus.
    """
    named = dict.fromkeys(settings.dev_calls, "dev") | dict.fromkeys(settings.test_calls, "test")
    if unknown := sorted(named.keys() - own_sets.keys()):
        raise UserError(f"split names {unknown[0]}, which is no conversation with an exchange")
    if both := sorted({*settings.dev_calls} & {*settings.test_calls}):
        raise UserError(f"split names {both[0]} for both dev and test")
    closed = set(named.values())
    sets = {}
    for conversation, own in own_sets.items():
        drawn = lent.get(conversation) or _drawn_set(conversation, settings)
        sets[conversation] = (
            named.get(conversation) or own or ("train" if drawn in closed or drawn not in names else drawn)
        )
    lent = dict(lent)
    for empty in (name for name in names if name not in sets.values()):
        sizes = {name: [*sets.values()].count(name) for name in names}
        spare = [c for c, own in own_sets.items() if own is None and c not in named and sizes.get(sets[c], 0) > 1]
        if not spare:
            raise UserError(
                f"no conversation is left for the {empty} set: {len(sets)} have an exchange, "
                f"and {', '.join(names)} need one each"
            )
        chosen = min(spare, key=lambda conversation: (sets[conversation] != "train", _draw(conversation)))
        sets[chosen] = lent[chosen] = empty
    return sets, lent


def _draw(conversation: str) -> float:
    return seed_from("split", conversation) / 2**64


def _drawn_set(conversation: str, settings: SplitSettings) -> str:
    # From opposite ends, so that changing one share leaves the other set alone.
    draw = _draw(conversation)
    return "test" if draw < settings.test_share else "dev" if draw >= 1 - settings.dev_share else "train"
