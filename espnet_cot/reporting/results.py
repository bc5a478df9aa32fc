"""Scores pooled over exchanges: a figure with its interval for each system, and paired tests between systems."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from espnet_cot.files.point_names import plain_name, without_seed
from espnet_cot.files.records import Record
from espnet_cot.reporting.names import CODEC, MAIN_GROUP, VOCODER
from espnet_cot.scoring.kinds import Kind, Ratio, kind_of, table_order
from espnet_cot.scoring.statistics import Resampler, Runs


@dataclass(frozen=True)
class About:
    tag: str
    group: str = MAIN_GROUP
    against: str | None = None  # the system that it is an ablation of
    judge_selects: bool = False
    name: str = ""  # in conf
    selection: str = ""  # among how many samples, and by which model
    rivals: Sequence[str] = ()  # further systems that it is tested against
    passes: Mapping[str, int] = field(default_factory=dict)  # of a joint model, for `stt` and `tts`

    @property
    def is_floor(self) -> bool:
        return plain_name(self.tag) in (CODEC, VOCODER)

    @property
    def label(self) -> str:
        return f"{self.tag} (selected by the judge)" if self.judge_selects else self.tag


@dataclass(frozen=True)
class Scored:
    """One system on one set."""

    about: About
    set_name: str
    not_computed: dict[str, str]  # by metric, the reason
    exchanges: list[Record]
    supplied: Mapping[str, Collection[str]] | None = (
        None  # of an outside system: the ids that it gave `text` or `audio` for
    )

    @cached_property
    def ratios(self) -> dict[str, list[Ratio]]:
        ratios = {metric: [each["ratios"][metric] for each in self.exchanges] for metric in self.exchanges[0]["ratios"]}
        # A subset may have no exchange that needs a word.
        return {metric: parts for metric, parts in ratios.items() if "needed_word" not in metric or np.any(parts)}


class SetResults:
    """All systems on one set. A system's first seed stands for it, and its figures pool all its seeds."""

    def __init__(self, name: str, scored: list[Scored], resamples: int) -> None:
        seeds = defaultdict(list)
        for each in scored:
            seeds[without_seed(each.about.tag)].append(each)
        self.name, self.size = name, len(scored[0].exchanges)
        self.systems = {first.about.tag: first for first, *_ in seeds.values()}
        self.seeds = {runs[0].about.tag: len(runs) for runs in seeds.values()}
        self._resampler = Resampler([exchange["conversation"] for exchange in scored[0].exchanges], resamples)
        self.conversations = self._resampler.conversations
        self._ratios = {runs[0].about.tag: _by_seed(runs) for runs in seeds.values()}
        self._add_emotion_ranks()

    def group(self, name: str) -> list[str]:
        return [tag for tag, each in self.systems.items() if each.about.group == name]

    @cached_property
    def rows(self) -> dict[tuple[str, str], Record]:
        """By system and metric."""
        return {
            (tag, metric): {"system": tag, "test_set": self.name, "metric": metric}
            | self._estimate(ratios[metric], kind_of(metric))
            | {"n": self.size}
            | self._selection_note(metric, tag)
            for tag, ratios in self._ratios.items()
            for metric in sorted(ratios, key=table_order)
        }

    @cached_property
    def comparisons(self) -> dict[tuple[str, str, str], Record]:
        """By the two systems and the metric: each two of the main group, and each ablation with its base."""
        ablations = (
            (tag, other) for tag, each in self.systems.items() for other in (each.about.against, *each.about.rivals)
        )
        pairs = [
            *itertools.combinations(self.group(MAIN_GROUP), 2),
            *((a, b) for a, b in ablations if b in self.systems),
        ]
        return {
            (first, second, metric): {"system": first, "against": second, "test_set": self.name, "metric": metric}
            | self._difference(self._ratios[first][metric], self._ratios[second][metric], kind_of(metric))
            | {"n": self.size}
            | self._selection_note(metric, first, second)
            for first, second in pairs
            if second is not None
            for metric in sorted(self._ratios[first].keys() & self._ratios[second].keys(), key=table_order)
            if self._can_test(metric, self.systems[first].about, self.systems[second].about)
        }

    @property
    def has_seeds(self) -> bool:
        return max(self.seeds.values()) > 1

    def _estimate(self, runs: Runs, kind: Kind) -> Record:
        estimate = self._resampler.over_seeds(runs, kind) if len(runs) > 1 else self._resampler.interval(runs[0], kind)
        return estimate | ({"seeds": len(runs)} if self.has_seeds else {})

    def _difference(self, first: Runs, second: Runs, kind: Kind) -> Record:
        if len(first) == len(second) == 1:
            return self._resampler.difference(first[0], second[0], kind)
        return self._resampler.difference_over_seeds(first, second, kind)

    @staticmethod
    def _can_test(metric: str, first: About, second: About) -> bool:
        """Distinct-n is of a whole set, so it cannot be swapped in parts. Nor is best of 10 a match for best of 4."""
        unlike = first.group == second.group == MAIN_GROUP and first.selection != second.selection
        return "_distinct" not in metric and not (unlike and metric.startswith("selected_"))

    def _selection_note(self, metric: str, *tags: str) -> Record:
        flattered = metric.startswith("selected_") and any(self.systems[tag].about.judge_selects for tag in tags)
        return {"selected_by": "judge"} if flattered else {}

    def _add_emotion_ranks(self) -> None:
        """Rank the main systems on each exchange, sharing ties. The codec is the human reply itself, and stays out."""
        for part in ("speech", "selected_speech"):
            metric = f"{part}_emotion_similarity"
            tags = [tag for tag in self.group(MAIN_GROUP) if metric in self._ratios[tag]]
            tags = [tag for tag in tags if not self.systems[tag].about.is_floor]
            if len(tags) > 1:
                from scipy.stats import rankdata

                ranks = rankdata([-np.mean(self._ratios[tag][metric], axis=0)[:, 0] for tag in tags], axis=0)
                for tag, places in zip(tags, ranks.tolist(), strict=True):
                    self._ratios[tag][f"{part}_emotion_rank"] = [[(rank, 1) for rank in places]]


class Results:
    def __init__(self, scored: list[Scored], resamples: int) -> None:
        self.scored, self.resamples = scored, resamples
        # A sweep over the corpus or its split may give a set other exchanges, and those cannot share a table.
        by_set = defaultdict(list)
        for part in (part for whole in scored for part in _with_subsets(whole)):
            by_set[part.set_name, *(each["id"] for each in part.exchanges)].append(part)
        self.sets: list[SetResults] = []
        for (name, *_), systems in by_set.items():
            is_taken = any(each.name == name for each in self.sets)
            self.sets.append(SetResults(f"{name} of {systems[0].about.tag}" if is_taken else name, systems, resamples))

    @property
    def rows(self) -> list[Record]:
        return [row for each in self.sets for row in each.rows.values()]

    @property
    def comparisons(self) -> list[Record]:
        return [row for each in self.sets for row in each.comparisons.values()]


def _by_seed(seeds: list[Scored]) -> dict[str, Runs]:
    shared = (metric for metric in seeds[0].ratios if all(metric in each.ratios for each in seeds))
    return {metric: [each.ratios[metric] for each in seeds] for metric in shared}


def _with_subsets(whole: Scored) -> Iterator[Scored]:
    """Eval2000's two halves, say, are scored apart as well as together."""
    yield whole
    for subset in dict.fromkeys(each["subset"] for each in whole.exchanges if each["subset"]):
        exchanges = [each for each in whole.exchanges if each["subset"] == subset]
        yield replace(whole, set_name=f"{whole.set_name}_{subset}", exchanges=exchanges)
