"""Every folder that the dialogue stages write, with the stage and the modules that make it."""

from espnet_cot.pipeline.workspace import Artifact

SPLITTING = "recipes.dialogue.stages.exchanges recipes.dialogue.data_report recipes.dialogue.restoring"
TRAINING = (
    "recipes.dialogue.phase recipes.dialogue.stages.index recipes.dialogue.rehearsal "
    "-models.speechlm.decoding.decoder -models.speechlm.network.kv_cache -units.catalog"
)
SCORING = "recipes.common.results.score_files recipes.common.results.gathering recipes.common.results.measuring"
REPORTING = "recipes.common.results.report_files recipes.common.results.provenance"
PACKING = "recipes.common.results.pack_files recipes.common.results.packed_recipe recipes.common.results.provenance"
RESPONDERS = ("speechlm", "zero_shot", "outside", "transcripts")
RESPONDING = " ".join(f"recipes.dialogue.responders.{name}" for name in RESPONDERS)

MINI = Artifact("data/mini", 1, "corpora.mini")
DATA_REPORT = Artifact("data/report", 3, SPLITTING)
CENTROIDS = Artifact("dump/centroids", 4, "recipes.dialogue.centroids recipes.common.turn_audio")
BASE = Artifact("dump/base", 4, "recipes.dialogue.starting_point")
OPUSLM = Artifact("dump/opuslm", 4, "recipes.dialogue.opuslm -models.speechlm.decoding.decoder")
TEXT = Artifact("dump/text", 4, "recipes.dialogue.stages.fit_tokenizers")
PHRASES = Artifact("dump/phrases", 5, "recipes.dialogue.drafts -models.speechlm.description")
PRETRAINED = Artifact("exp/pretrain/model", 7, TRAINING)
REPORT = Artifact("exp/report", 12, f"recipes.dialogue.stages.report {REPORTING}", is_exact=True)


def corpus(name: str) -> Artifact:
    """The main corpus has the empty name."""
    return Artifact(f"data/corpus{name and '_'}{name}", 1, "recipes.common.stages.prepare")


def audio(name: str) -> Artifact:
    return Artifact(f"dump/audio{name and '_'}{name}", 2, "recipes.common.stages.format_audio")


def data(set_name: str) -> Artifact:
    return Artifact(f"data/{set_name}", 3, SPLITTING)


def restored(set_name: str) -> Artifact:
    return Artifact(f"dump/restored/{set_name}", 3, "recipes.dialogue.restoring")


def plain_text(set_name: str) -> Artifact:
    return Artifact(f"dump/plain_text/{set_name}", 4, "recipes.dialogue.tables")


def units(set_name: str) -> Artifact:
    return Artifact(f"dump/units/{set_name}", 5, "recipes.dialogue.stages.tokenize recipes.common.turn_audio")


def drafts(set_name: str) -> Artifact:
    return Artifact(
        f"dump/drafts/{set_name}", 5, "recipes.dialogue.drafts recipes.common.turn_audio -models.speechlm.description"
    )


def rehearsal(name: str) -> Artifact:
    return Artifact(f"dump/rehearsal/{name}", 6, "recipes.dialogue.rehearsal")


def turns(set_name: str) -> Artifact:
    return Artifact(f"dump/turns/{set_name}", 6, "recipes.dialogue.tables")


def index(chain: str, set_name: str) -> Artifact:
    return Artifact(f"dump/index/{chain}/{set_name}", 6, "recipes.dialogue.stages.index")


def model(tag: str) -> Artifact:
    return Artifact(f"exp/{tag}/model", 8, TRAINING)


def decoded(tag: str, set_name: str) -> Artifact:
    return Artifact(f"exp/{tag}/decode/{set_name}", 9, RESPONDING)


def speech(tag: str, set_name: str) -> Artifact:
    return Artifact(f"exp/{tag}/speech/{set_name}", 10, f"recipes.dialogue.stages.synthesize {RESPONDING}")


def clips(set_name: str) -> Artifact:
    return Artifact(f"dump/clips/{set_name}", 11, "recipes.dialogue.clips")


def measured(name: str) -> Artifact:
    """A folder for each model that measures."""
    return Artifact(f"dump/measured/{name}", 11, "scoring.measures recipes.common.jobs.measure", is_exact=True)


def scores(tag: str, set_name: str) -> Artifact:
    return Artifact(f"exp/{tag}/scores/{set_name}", 11, f"recipes.dialogue.stages.score {SCORING}")


def pack(tag: str) -> Artifact:
    return Artifact(f"exp/{tag}/pack", 13, f"recipes.dialogue.stages.pack {PACKING}")
