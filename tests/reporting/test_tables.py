import markdown_it
import pytest

from espnet_cot.config.loading import file_layers
from espnet_cot.files.bundled import BUNDLED
from espnet_cot.reporting.documents import latex, markdown
from espnet_cot.reporting.meanings import SYSTEMS, metric_meaning
from espnet_cot.reporting.results import About, Results, Scored
from espnet_cot.reporting.tables import Table, tables_of
from espnet_cot.reporting.verdicts import verdicts
from espnet_cot.scoring.kinds import KINDS

MARKUP = r"<b>a</b> [b](c) ![d](e) *f* _g_ `h` | ~~i~~ &amp; \input{j} 5% $k$ #l m^n"


def scored(tag, values, metric="speech_rouge1", not_computed=None, **about):
    exchanges = [
        {"id": str(index), "conversation": str(index), "subset": None, "ratios": {metric: (value, 1)}}
        for index, value in enumerate(values)
    ]
    return Scored(About(tag, **about), "test", not_computed or {}, exchanges)


def tables(*systems):
    return {table.title.split(": ")[1]: table for table in tables_of(Results(list(systems), 1000).sets[0])}


@pytest.mark.parametrize(("metric", "winner"), [("speech_rouge1", "cot"), ("speech_wer", "direct")])
def test_the_better_system_is_named_only_where_the_difference_is_clear(metric, winner):
    systems = {"cot": [0.9, 0.5] * 10, "direct": [0.8, 0.4] * 10, "tuned": [0.5, 0.9] * 10}
    rows = tables(*(scored(tag, values, metric) for tag, values in systems.items()))["paired tests"].rows
    assert [row[-1] for row in rows] == [winner, "no clear difference"]
    assert rows[0][1:3] == ["cot - direct", "+10.0 [+10.0, +10.0]"]


@pytest.mark.parametrize(("metric", "winner"), [("speech_rouge1", None), ("speech_wer", "direct")])
def test_a_system_wins_only_if_it_is_clearly_ahead_of_every_other(metric, winner):
    systems = {"cot": [0.9, 0.5] * 10, "direct": [0.4, 0.1] * 10, "tuned": [0.5, 0.8] * 10, "codec": [1, 1] * 10}
    [verdict] = verdicts(Results([scored(tag, values, metric) for tag, values in systems.items()], 1000).sets[0])
    assert verdict.winner == winner
    wanted = "cot is 45.0 points behind, a clear" if winner else "tuned is 5.0 points behind, which could be chance"
    assert wanted in str(verdict)


def test_every_stock_metric_and_system_is_explained():
    whole_names = ("share", "score", "cost", "parameters", "real_time_factor")  # or ends of users' own
    assert not [ending for ending in KINDS if ending not in whole_names and not metric_meaning(f"text_{ending}")]
    files = (BUNDLED / "conf" / name for name in ("systems.yaml", "base.yaml", "joint/systems.yaml"))
    names = {name for path in files for layer in file_layers(path, []) for name in layer.values["systems"]}
    assert {name for name in names if "_corrupt_" not in name} <= SYSTEMS.keys()


def test_selection_by_the_judge_is_labelled_wherever_its_system_is_named():
    systems = [
        scored("first", [1, 0], "selected_speech_rouge1", judge_selects=True),
        scored("second", [1, 1], "selected_speech_rouge1"),
        scored("third", [1, 1], "selected_speech_rouge1", group="ablations", against="first", judge_selects=True),
    ]
    for text in (markdown(tables(*systems).values()), latex(tables(*systems).values(), [])):
        assert text.count("first") + text.count("third") == text.count(" (selected by the judge)") > 4
    assert [row.get("selected_by") for row in Results(systems, 10).rows] == ["judge", None, "judge"]


def test_a_metric_that_was_not_computed_is_shown_with_its_reason():
    table = tables(scored("cot", [1, 0], not_computed={"speech_utmos": "no network"}))["every metric"]
    assert table.rows[-1] == ["speech_utmos", "not computed"]
    assert "Not computed: speech_utmos. no network." in markdown([table])


def test_emotion_ranks_leave_out_the_codec_and_the_ablations():
    similarities = {"cot": [0.9, 0.1, 0.5], "direct": [0.2, 0.0, 0.5], "codec": [1, 1, 1]}
    systems = [scored(tag, values, "speech_emotion_similarity") for tag, values in similarities.items()]
    systems.append(scored("no_voice", [1, 1, 1], "speech_emotion_similarity", group="ablations"))
    ranks = {row["system"]: row["value"] for row in Results(systems, 10).rows if row["metric"] == "speech_emotion_rank"}
    assert ranks == pytest.approx({"cot": 3.5 / 3, "direct": 5.5 / 3})


def test_users_text_stays_text():
    table = Table(MARKUP, ["name", "value"], [[MARKUP, "1"], ["[1]", "2"]], [MARKUP])
    html = markdown_it.MarkdownIt().enable(["table", "strikethrough"]).render(markdown([table]))
    assert html.count(markdown_it.common.utils.escapeHtml(MARKUP)) == 3
    tex = latex([table], [])
    assert tex.count(r"\&amp; \textbackslash{}input\{j\} 5\% \$k\$ \#l m\textasciicircum{}n") == 3
    assert "\n{}[1] & 2" in tex


def test_systems_with_unlike_selection_are_not_tested_on_it_and_the_table_says_so():
    systems = [
        scored(tag, [1, 0], "selected_speech_rouge1", selection=f"best of {n}") for tag, n in (("a", 10), ("b", 4))
    ]
    assert not Results(systems, 10).comparisons
    assert tables(*systems)["every metric"].rows[-1] == ["selected_* is", "best of 10", "best of 4"]
