"""Which system won on each main metric, and by how much."""

from dataclasses import dataclass

from espnet_cot.reporting.names import MAIN_GROUP
from espnet_cot.reporting.results import SetResults
from espnet_cot.reporting.tables import TESTED, is_clear
from espnet_cot.scoring.kinds import kind_of


@dataclass(frozen=True)
class Verdict:
    metric: str
    winner: str | None  # clearly ahead of every other system
    sentences: list[str]  # the best figure, and then its lead over each other system

    @property
    def headline(self) -> str:
        return f"{self.winner} wins" if self.winner else "No clear winner"

    def __str__(self) -> str:
        return " ".join([f"On {self.metric}: {self.headline}.", *self.sentences])


def verdicts(results: SetResults) -> list[Verdict]:
    """For each metric that two systems of the main group have. A floor is the human's speech, and does not compete."""
    rivals = [tag for tag in results.group(MAIN_GROUP) if not results.systems[tag].about.is_floor]
    having = {metric: [tag for tag in rivals if (tag, metric) in results.rows] for metric in TESTED}
    return [_verdict(results, metric, tags) for metric, tags in having.items() if len(tags) > 1]


def _verdict(results: SetResults, metric: str, tags: list[str]) -> Verdict:
    kind, values = kind_of(metric), {tag: results.rows[tag, metric]["value"] for tag in tags}
    best, *others = sorted(tags, key=values.__getitem__, reverse=kind.higher_is_better)
    labels, figure = {tag: results.systems[tag].about.label for tag in tags}, f"z.{kind.digits}f"
    sentences, beaten = [f"{labels[best]} has {values[best]:{figure}}."], 0
    for other in others:
        test = results.comparisons.get((best, other, metric)) or results.comparisons.get((other, best, metric))
        gap = abs(values[best] - values[other])
        if not test:
            finding = "but was selected otherwise, so the two are not tested"
        elif test["p"] is None:
            finding = "but one conversation cannot tell"
        elif is_clear(test):
            low, high = sorted(abs(test[end]) for end in ("low", "high"))
            finding, beaten = f"a clear difference (95% interval {low:{figure}} to {high:{figure}})", beaten + 1
        else:
            finding = "which could be chance"
        lead = f"is {gap:{figure}} points behind, {finding}" if gap else "is level with it"
        sentences.append(f"{labels[other]} {lead}.")
    return Verdict(metric, labels[best] if beaten == len(others) else None, sentences)
