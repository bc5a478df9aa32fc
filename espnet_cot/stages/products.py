"""Every folder that the dialogue stages write, with the stage that writes it."""

from espnet_cot.files.workspace import Product

DATA_REPORT = Product("data/report", 3)
CENTROIDS = Product("dump/centroids", 4)
BASE = Product("dump/base", 4)
OPUSLM = Product("dump/opuslm", 4)
TEXT = Product("dump/text", 4)
PRETRAINED = Product("exp/pretrain/model", 7)
MEASURED = "dump/measured"  # by stage 11, a folder per model
REPORT = Product("exp/report", 12)


def corpus(name: str) -> Product:
    """The main corpus has the empty name."""
    return Product(f"data/corpus{name and '_'}{name}", 1)


def audio(name: str) -> Product:
    return Product(f"dump/audio{name and '_'}{name}", 2)


def data(set_name: str) -> Product:
    return Product(f"data/{set_name}", 3)


def plain_text(set_name: str) -> Product:
    return Product(f"dump/plain_text/{set_name}", 4)


def units(set_name: str) -> Product:
    return Product(f"dump/units/{set_name}", 5)


def drafts(set_name: str) -> Product:
    return Product(f"dump/drafts/{set_name}", 5)


def rehearsal(name: str) -> Product:
    return Product(f"dump/rehearsal/{name}", 6)


def turns(set_name: str) -> Product:
    return Product(f"dump/turns/{set_name}", 6)


def index(chain: str, set_name: str) -> Product:
    return Product(f"dump/index/{chain}/{set_name}", 6)


def model(tag: str) -> Product:
    return Product(f"exp/{tag}/model", 8)


def decoded(tag: str, set_name: str) -> Product:
    return Product(f"exp/{tag}/decode/{set_name}", 9)


def speech(tag: str, set_name: str) -> Product:
    return Product(f"exp/{tag}/speech/{set_name}", 10)


def clips(set_name: str) -> Product:
    return Product(f"dump/clips/{set_name}", 11)


def scores(tag: str, set_name: str) -> Product:
    return Product(f"exp/{tag}/scores/{set_name}", 11)


def pack(tag: str) -> Product:
    return Product(f"exp/{tag}/pack", 13)
