"""Every folder that the dialogue stages write, with the stage and the modules that make it."""

from espnet_cot.files.workspace import Product

SPLITTING = "stages.exchanges stages.data_report stages.restoring"
TRAINING = "stages.phase stages.index stages.rehearsal -speechlm.decoder -speechlm.cache -units.catalog"
RESPONDING = " ".join(f"stages.responders.{name}" for name in ("speechlm", "cascade", "outside", "transcripts"))

MINI = Product("data/mini", 1, "corpora.mini")
DATA_REPORT = Product("data/report", 3, SPLITTING)
CENTROIDS = Product("dump/centroids", 4, "stages.centroids stages.turn_audio")
BASE = Product("dump/base", 4, "stages.starting_point")
OPUSLM = Product("dump/opuslm", 4, "stages.opuslm -speechlm.decoder")
TEXT = Product("dump/text", 4, "stages.fit_tokenizers")
PRETRAINED = Product("exp/pretrain/model", 7, TRAINING)
REPORT = Product("exp/report", 12, "stages.report stages.report_files stages.provenance")


def corpus(name: str) -> Product:
    """The main corpus has the empty name."""
    return Product(f"data/corpus{name and '_'}{name}", 1, "stages.prepare")


def audio(name: str) -> Product:
    return Product(f"dump/audio{name and '_'}{name}", 2, "stages.format_audio")


def data(set_name: str) -> Product:
    return Product(f"data/{set_name}", 3, SPLITTING)


def restored(set_name: str) -> Product:
    return Product(f"dump/restored/{set_name}", 3, "stages.restoring")


def plain_text(set_name: str) -> Product:
    return Product(f"dump/plain_text/{set_name}", 4, "stages.tables")


def units(set_name: str) -> Product:
    return Product(f"dump/units/{set_name}", 5, "stages.tokenize stages.turn_audio")


def drafts(set_name: str) -> Product:
    return Product(f"dump/drafts/{set_name}", 5, "stages.drafts stages.turn_audio -speechlm.description")


def rehearsal(name: str) -> Product:
    return Product(f"dump/rehearsal/{name}", 6, "stages.rehearsal")


def turns(set_name: str) -> Product:
    return Product(f"dump/turns/{set_name}", 6, "stages.tables")


def index(chain: str, set_name: str) -> Product:
    return Product(f"dump/index/{chain}/{set_name}", 6, "stages.index")


def model(tag: str) -> Product:
    return Product(f"exp/{tag}/model", 8, TRAINING)


def decoded(tag: str, set_name: str) -> Product:
    return Product(f"exp/{tag}/decode/{set_name}", 9, RESPONDING)


def speech(tag: str, set_name: str) -> Product:
    return Product(f"exp/{tag}/speech/{set_name}", 10, f"stages.synthesize {RESPONDING}")


def clips(set_name: str) -> Product:
    return Product(f"dump/clips/{set_name}", 11, "stages.clips")


def measured(name: str) -> Product:
    """A folder for each model that measures."""
    return Product(f"dump/measured/{name}", 11, "scoring.measures")


def scores(tag: str, set_name: str) -> Product:
    return Product(
        f"exp/{tag}/scores/{set_name}", 11, "stages.score stages.score_files stages.results stages.measuring"
    )


def pack(tag: str) -> Product:
    return Product(f"exp/{tag}/pack", 13, "stages.pack stages.pack_files stages.provenance")
