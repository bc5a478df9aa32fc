"""From a table and some models to their results: decode, hear, score."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from espnet_cot.accel.deferred import deferred
from espnet_cot.console.errors import UserError, one_line
from espnet_cot.corpora.problems import SHOWN
from espnet_cot.evaluation.candidates import Candidate, Replying, candidates, judge_settings
from espnet_cot.evaluation.figures import OUTPUTS, ratios_of, require_words_in_answers
from espnet_cot.evaluation.result_files import DOCUMENT, RECORDS, Outcome, require_own_folder, write_results
from espnet_cot.evaluation.store import Store
from espnet_cot.evaluation.table import ANSWER, Row, read_rows
from espnet_cot.files.digests import cache, file_digest, weights_digest
from espnet_cot.files.fingerprints import fingerprint
from espnet_cot.files.records import Record
from espnet_cot.models.speechlm.sequences.fields import TRANSCRIPT
from espnet_cot.pipeline.code import code_digest
from espnet_cot.pipeline.launch.launcher import Launcher
from espnet_cot.recipes.common.results.gathering import text_metrics
from espnet_cot.scoring.measures import measures_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    models: Sequence[str]
    table: Path
    out: Path
    overrides: Sequence[str] = ()
    transcribe_only: bool = False
    voice: str | None = None
    given: Mapping[str, str] = field(default_factory=dict)
    nj: int = 1
    ngpu: int = 0


def evaluate(request: Request) -> str:
    """Gives the tables, as Markdown."""
    require_own_folder(request.out)
    evaluation = Evaluation(request)
    try:
        with FileLock(evaluation.work / ".lock", timeout=0):
            return evaluation.run()
    except Timeout:
        raise UserError(
            f"{request.out}: another evaluation is at work here; wait for it, or use another --out"
        ) from None


class Evaluation:
    """Making one checks the table and every setting, and writes nothing."""

    def __init__(self, request: Request) -> None:
        self._request, self._score = request, judge_settings(request.overrides)
        self._rows, self._judge = read_rows(request.table), measures_of(self._score)["judge"]
        replying = None if request.transcribe_only else Replying(request.voice, request.given)
        self._candidates = candidates(request.models, request.overrides, replying)
        if not any(TRANSCRIPT in row.truths for row in self._rows):
            for each in (each for each in self._candidates if not each.replying):
                raise UserError(f"{each.name}: only transcribes here, and {request.table} has no column transcript")
        if not any(row.audio and row.audio.is_file() for row in self._rows):
            raise UserError(
                f"{request.table}: none of its audio files exists, such as {self._rows[0].audio}; "
                "a path starts from the table's folder"
            )
        self._launcher = Launcher(request.out.absolute(), ngpu=request.ngpu)
        self.work = request.out.absolute() / "exp"

    def run(self) -> str:
        request, rows = self._request, self._rows
        cache.keep_in(self.work / ".digests")
        if any(each.replying for each in self._candidates):
            self._judge.fetch()  # now, and not after hours of decoding
        metrics, inputs = text_metrics(self._score), [_input_of(row) for row in rows]
        require_words_in_answers(rows, metrics)
        outputs = [self._decoded(each, inputs) for each in self._candidates]
        self._add_what_is_heard([record for records in outputs for record in records if record["audio"]])
        outcomes = [
            Outcome(candidate, records, ratios_of(rows, records, metrics))
            for candidate, records in zip(self._candidates, outputs, strict=True)
        ]
        tables = write_results(request.out, request.table, rows, outcomes, self._score)
        log.info("Wrote %s; each row's outputs are in %s", request.out / DOCUMENT, request.out / RECORDS)
        return tables

    def _decoded(self, candidate: Candidate, inputs: list[Record]) -> list[Record]:
        """A record for each row."""
        store, request = Store(self.work / "replies" / candidate.key), self._request
        files = {each["digest"]: each["path"] for each in inputs if "digest" in each}
        log.info("%s: %d recordings", candidate.name, len(files))
        store.forget_those_without_audio([*files])
        work = deferred("evaluation.decoding:decode", candidate, min(request.ngpu, 1))
        store.fill(files, work, self._launcher, request.nj)
        records = []
        for row, each in zip(self._rows, inputs, strict=True):
            made = store.get(each["digest"]) if "digest" in each else dict(each)
            audio = str(store.audio(each["digest"])) if made.pop("has_audio", False) else None
            given = {"id": row.id, "system": candidate.name, "input": row.audio and str(row.audio)}
            answer = {ANSWER: row.truths[ANSWER]} if ANSWER in row.truths else {}
            records.append(given | dict.fromkeys(OUTPUTS) | {"audio": audio, "truncated": False} | made | answer)
        self._report_failures(candidate, records)
        return records

    def _report_failures(self, candidate: Candidate, records: list[Record]) -> None:
        failures = [
            f"{row.where}: {record['input'] or record['id']}: {record['error']}"
            for row, record in zip(self._rows, records, strict=True)
            if "error" in record
        ]
        if len(failures) == len(records):
            raise UserError(f"{candidate.name} could take none of the recordings; the first is {failures[0]}")
        for failure in failures[:SHOWN]:
            log.warning("Warning: %s", failure)
        if failures:
            log.warning("Warning: %d of %d rows failed, and count as wrong", len(failures), len(records))

    def _add_what_is_heard(self, records: list[Record]) -> None:
        request, judge = self._request, self._judge
        key = fingerprint(judge, weights_digest(judge.model), code_digest(["models.external.whisper"]))
        store, paths = Store(self.work / "heard" / key), [Path(record["audio"]) for record in records]
        digests = list(map(file_digest, paths))
        work = deferred("evaluation.decoding:hear", judge, self._score.batch_size, min(request.ngpu, 1))
        store.fill(dict(zip(digests, paths, strict=True)), work, self._launcher, request.nj)
        for record, digest in zip(records, digests, strict=True):
            record.update(store.get(digest))


def _input_of(row: Row) -> Record:
    """Its file's `path` and `digest`, or an `error`."""
    if not row.audio or not row.audio.is_file():
        return {"error": "no such file" if row.audio else "its cell in the column audio is empty"}
    try:
        return {"path": row.audio, "digest": file_digest(row.audio)}
    except OSError as error:
        return {"error": error.strerror or one_line(error)}
