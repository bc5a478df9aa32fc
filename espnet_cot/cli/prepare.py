"""`prepare`: stage 1 on its own."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from espnet_cot.console.errors import UserError
from espnet_cot.corpora.problems import REPORT
from espnet_cot.data.manifests import RECORDINGS, SUPERVISIONS
from espnet_cot.files.records import read_json


def add_commands(commands: Any) -> None:
    prepare = commands.add_parser("prepare", help="stage 1 on its own: a corpus as Lhotse manifests")
    prepare.add_argument(
        "--corpus", required=True, metavar="KIND", help="such as calls, table, dialogues or a Lhotse recipe"
    )
    prepare.add_argument("source", type=Path, metavar="SOURCE")
    prepare.add_argument("out", type=Path, metavar="OUT")
    prepare.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="such as corpus.pause=0.3")
    prepare.add_argument("--ngpu", type=int, choices=(0, 1), default=0, help="1 transcribes on a GPU")
    prepare.set_defaults(run=_prepare)


def _prepare(options: Namespace) -> None:
    from espnet_cot.config.loading import Layer, build, override_layer
    from espnet_cot.corpora.catalog import Preparation, read_corpus
    from espnet_cot.recipes.dialogue.settings import Settings

    layers = [Layer("--corpus", {"corpus": {"kind": options.corpus}}), *map(override_layer, options.set)]
    settings = build(Settings, layers)
    is_ours = (options.out / REPORT).is_file() and "dropped_by_reason" in read_json(options.out / REPORT)
    in_the_way = [name for name in (RECORDINGS, SUPERVISIONS, REPORT) if (options.out / name).exists()]
    reads_them = settings.corpus.kind == "lhotse" and options.out.resolve() in (
        source := options.source.resolve(),
        source.parent,
    )
    if in_the_way and (reads_them or not is_ours):
        raise UserError(f"{options.out}: its {in_the_way[0]} would be overwritten; name another folder for OUT")
    preparation = Preparation(
        Path.cwd(), options.out / ".model_transcripts", options.out / "audio", settings.split, options.ngpu
    )
    read_corpus(options.source, settings.corpus, preparation).write(options.out)
