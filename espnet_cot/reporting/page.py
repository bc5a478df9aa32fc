"""The HTML report, with and without what is the corpus's. Each is one file, with its plots and any audio inside."""

import base64
import functools
import glob
import io
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
import soundfile

from espnet_cot.data.audio import read_wav
from espnet_cot.data.manifests import Exchange
from espnet_cot.files.digests import content_digest
from espnet_cot.files.records import Record
from espnet_cot.models.speechlm.decoding.cleanup import was_cut
from espnet_cot.models.speechlm.sequences.fields import REPLY, TRANSCRIPT
from espnet_cot.reporting import meanings, plots
from espnet_cot.reporting.layout import Layout, Originals
from espnet_cot.reporting.results import Results, SetResults
from espnet_cot.reporting.tables import gaps, metrics_of
from espnet_cot.reporting.verdicts import verdicts
from espnet_cot.scoring.metrics import TextMetrics

RATE = 24_000


class Page:
    def __init__(self, root: Path, layout: Layout, metrics: TextMetrics, listed: int) -> None:
        self._root, self._layout, self._metrics, self._listed = root, layout, metrics, listed
        self._audio: dict[str, str] = {}  # by content, so that a clip that systems share is stored once

    def render(
        self,
        results: Results,
        originals: Mapping[str, Originals],
        histories: Mapping[str, Record],
        method: dict[str, str],
        figures: Mapping[str, bytes | None],
        corpus_figures: Mapping[str, bytes | None],
    ) -> tuple[str, str]:
        """The page to share, and the one to listen to. The figures are further plots, by title."""
        sets = [
            {
                "name": each.name,
                "size": each.size,
                "tables": self._layout.tables_of(each),
                "verdicts": verdicts(each),
                "gaps": gaps(each, [*each.systems]),
                "corruption": _base64(plots.corruption(each)),
                "systems": [system.about for system in each.systems.values()],
            }
            for each in results.sets
        ]
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        template = environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
        curves = _base64(plots.training_curves(histories))
        metrics = (metric for each in results.sets for metric in metrics_of(each, [*each.systems]))
        parts = {
            "sets": sets,
            "curves": curves,
            "method": method,
            "metrics": {metric: (meanings.metric_meaning(metric), meanings.direction(metric)) for metric in metrics},
            "systems": {each.about.label: meanings.system_meaning(each) for each in results.scored},
            "pictures": [*corpus_figures],
            "failure_meaning": meanings.failure_meaning,
        }
        render = functools.partial(
            template.render, legend=self._layout.legend, replies=self._layout.has_replies, **parts
        )
        ids = {name: [exchange.id for exchange in each.exchanges] for name, each in originals.items()}
        listed = {
            each.name: self._exchanges(each, originals[each.name])
            for each in results.sets
            if ids.get(each.name) == [exchange["id"] for exchange in next(iter(each.systems.values())).exchanges]
        }
        return (
            render(figures=_drawn(figures), listed={}, audio={}),
            render(figures=_drawn({**figures, **corpus_figures}), listed=listed, audio=self._audio),
        )

    def _exchanges(self, results: SetResults, originals: Originals) -> list[Record]:
        """Spread evenly from the first system's worst exchange to its best, so that the list flatters no one."""
        systems = list(results.systems.values())
        errors = [
            [
                self._error(exchange, record)
                for exchange, record in zip(originals.exchanges, each.exchanges, strict=True)
            ]
            for each in systems
        ]
        ranked = np.argsort(np.negative(errors[0]), kind="stable")
        chosen = ranked[np.linspace(0, len(ranked) - 1, min(self._listed, len(ranked))).round().astype(int)]
        decoded = {tag: {each["id"]: each["texts"] for each in originals.decoded(tag)} for tag in results.systems}
        listed = []
        for index in chosen.tolist():
            exchange = originals.exchanges[index]
            clips = originals.clips.get(exchange.id, {})
            outputs = [
                self._output(exchange, each.exchanges[index])
                | {"about": each.about, "uncut": _uncut(decoded[each.about.tag].get(exchange.id, {}))}
                | {"not_supplied": [part for part, ids in (each.supplied or {}).items() if exchange.id not in ids]}
                for each in systems
            ]
            listed.append(
                {
                    "exchange": exchange,
                    "place": index,
                    "audio": {side: self._embed(clips[side]) for side in ("turn", "reply") if side in clips},
                    "errors": [column[index] for column in errors],
                    "outputs": outputs,
                }
            )
        return listed

    def _error(self, exchange: Exchange, record: Record) -> int:
        """The WER, in percent, of the last thing that a system made, against what the human said."""
        texts = record["texts"]
        reply = record["heard"].get("speech", texts.get(REPLY))
        pair = (exchange.turn.text, texts[TRANSCRIPT] or "") if reply is None else (exchange.reply.text, reply)
        wrong, words = self._metrics.word_errors(*pair)
        return round(100 * wrong / max(words, 1))

    def _output(self, exchange: Exchange, record: Record) -> Record:
        texts, spoken = record["texts"], record["spoken_text"] or exchange.reply.text
        return {
            "transcript": self._compared(exchange.turn.text, texts[TRANSCRIPT]),
            "reply": self._compared(exchange.reply.text, texts.get(REPLY)),
            "speech": {
                part: {"audio": self._embed(self._root / file), **self._compared(spoken, record["heard"][part])}
                for part, file in record["audio"].items()
                if part == "speech" or file != record["audio"]["speech"]
            },
        }

    def _compared(self, reference: str, text: str | None) -> Record:
        runs = [] if text is None else self._metrics.word_differences(reference, text)
        return {"text": text, "differences": runs if any(kind != "equal" for kind, *_ in runs) else []}

    def _embed(self, path: Path) -> str | None:
        if not path.is_file():  # deleted to make room, or made again in other shards
            moved = path.parents[2].glob(f"shard*/*/{glob.escape(path.name)}")
            return next(map(self._embed, moved), None)
        key = content_digest([path])
        if key not in self._audio:
            if not len(samples := read_wav(path, RATE)):
                return None
            soundfile.write(file := io.BytesIO(), samples, RATE, format="MP3")
            self._audio[key] = _base64(file.getvalue())
        return key


def _uncut(texts: Mapping[str, Record]) -> dict[str, str]:
    return {name: text["raw"] for name, text in texts.items() if was_cut(text["raw"], text["cleaned"])}


def _drawn(figures: Mapping[str, bytes | None]) -> dict[str, str]:
    return {title: _base64(svg) for title, svg in figures.items() if svg}


def _base64(content: bytes | None) -> str:
    return base64.b64encode(content or b"").decode()
