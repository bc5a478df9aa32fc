"""The points of a run: one for each value of --sweep and each of --seeds. Each is the recipe with a few changes."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from espnet_cot.config.loading import override_layer
from espnet_cot.config.section import Section
from espnet_cot.console.errors import UserError
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.point_names import SEED
from espnet_cot.files.privacy import CALL_NAMES

# By group of settings, the first stage whose folders differ from point to point.
FIRST_STAGE = {
    **dict.fromkeys(("corpus", "extra_corpora"), 1),
    **dict.fromkeys(("turns", "split", "utterances"), 3),
    **dict.fromkeys(("units", "mel", "model", "plain_text", "plain_speech"), 4),
    **dict.fromkeys(("pretrain", "systems", "groups", SEED), 7),
    **dict.fromkeys(("train", "pairing"), 8),
    **dict.fromkeys(("decode", "test", "cascade", "vocoder"), 9),
    "select": 10,
}
SWAY_THE_FLOOR = ("corpus", "extra_corpora", "turns", "split", "utterances", "units", "mel", "vocoder")
SEEDED = ("pretrain", "train", "decode")
MOST_POINTS = 1000


@dataclass(frozen=True)
class Change:
    label: str  # in folders' names: `units.streams=4`, or `seed2`
    group: str
    assignments: tuple[str, ...]  # as --set takes them
    stage: int  # the first whose folders are the point's own

    @property
    def sways_the_floor(self) -> bool:
        """The model to start from brings its own units."""
        return self.group in SWAY_THE_FLOOR or self.label.startswith(("model=", "model.init="))


Point = tuple[Change, ...]


def swept_points(sweeps: Sequence[str], seeds: int) -> list[Point]:
    """Several sweeps make a grid."""
    keys = [sweep.partition("=")[0].strip() for sweep in sweeps]
    if len({*keys}) < len(keys):
        raise UserError("--sweep names one setting twice; list all its values once, as in units.streams=2,4,8")
    points = list(itertools.islice(itertools.product(*map(_changes, sweeps)), MOST_POINTS + 1))
    if len(points) * seeds > MOST_POINTS:
        raise UserError(f"--sweep and --seeds make over {MOST_POINTS} points, which is the limit; run them in parts")
    return points


def later_seeds(settings: Section, seeds: int) -> Iterator[Change]:
    """The first seed is conf's own, so a run with one seed is the start of a run with more."""
    first = {name: group.seed for name, group in settings if name in SEEDED and hasattr(group, "seed")}
    for step in range(1, seeds):
        assignments = tuple(f"{name}.seed={seed + step}" for name, seed in first.items())
        yield Change(f"{SEED}{step + 1}", SEED, assignments, FIRST_STAGE[SEED])


def _changes(sweep: str) -> list[Change]:
    key, _, listed = (part.strip() for part in sweep.partition("="))
    if not listed or not re.fullmatch(r"[\w.+-]+", key):
        raise UserError(f"--sweep {sweep}: expected key=a,b,c, as in units.streams=2,4,8")
    if (group := key.partition(".")[0]) not in FIRST_STAGE or group == SEED:
        groups = ", ".join(name for name in FIRST_STAGE if name != SEED)
        raise UserError(f"--sweep {key}: all points are scored and reported alike; sweep a setting of {groups}")
    values = dict.fromkeys(json.dumps(value) for value in override_layer(f"values=[{listed}]").values["values"])
    return [Change(f"{key}={_label(key, value)}", group, (f"{key}={value}",), FIRST_STAGE[group]) for value in values]


def _label(key: str, value: str) -> str:
    """Fit for a folder's name and for a shared table, so a path shows only its end, and a call's name not at all."""
    if key.endswith(CALL_NAMES):
        return f"calls-{fingerprint(value)[:4]}"
    text = value.strip('"')
    short = re.sub(r"[^\w.+-]+", "_", PurePath(text).name, flags=re.ASCII).strip("_")[:40]
    return text if short == text else f"{short}-{fingerprint(value)[:4]}"
