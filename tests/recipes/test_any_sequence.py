"""Whatever a user does between runs, a figure is that of a clean run, or the run says why it stops.

ESPNET_COT_TEST_SEQUENCES sets how many sequences are tried.
"""

import json
import os
import random

import pytest

from espnet_cot.cli.main import main
from espnet_cot.files.digests import files_digest
from tests.invented import WORDS, put, write_call
from tests.pretrained import save_codec
from tests.tiny_recipe import configure, results, run_stages

STEPS = 12
CHOICES = {  # one or two for each stage that has settings
    "corpus.pause": [0.5, 0.6],
    "split.test_calls": ["[call3]", "[call0]"],
    "model.scratch.text_pieces": [60, 40],
    "units.streams": [2, 3],
    "model.voice_seconds": [0.3, 0.1],
    "pretrain.max_steps": [1, 2],
    "train.max_steps": [3, 4],
    "train.precision": ["float32", "bfloat16"],
    "decode.seed": [0, 1],
    "decode.max_text_pieces": [8, 4],
    "score.resamples": [10, 20],
}
FOLDERS = ["data/dev", "dump/audio", "dump/units/test", "dump/units/test/shard1", "exp/cot/model", "exp/cot/pack"]
FOLDERS += ["exp/cot/model/text", "exp/cot/decode/test", "exp/cot/speech/test/shard1/audio", "exp/report"]
PLANTED = "a user's own"


class User:
    def __init__(self, root, seed):
        self.root, self.rng, self.planted, self.clean = root, random.Random(seed), [], {}
        self.settings = {key: values[0] for key, values in CHOICES.items()}
        for number in range(4):
            write_call(root / "calls", f"call{number}", turns=3, seed=number)
        save_codec(root / "codec", "dac")
        self.recipe = self.new_recipe("used")

    def new_recipe(self, name):
        assert main(["init", "calls/cot1", str(self.root / name)]) == 0
        configure(self.root / name, self.root / "calls")
        return self.root / name

    @property
    def flags(self):
        quick = {"decode.samples": 1, "decode.max_speech_seconds": 0.3}
        own = {"units.kind": "dac", "units.model": self.root / "codec", **quick, **self.settings}
        return [f"--set={key}={value}" for key, value in own.items()]

    def figures_of_a_clean_run(self):
        state = str(self.flags), files_digest(sorted(self.root.glob("calls/*/*")))
        if state not in self.clean:
            recipe = self.new_recipe(f"clean{len(self.clean)}")
            assert run_stages(recipe, *self.flags, last=11) == 0
            self.clean[state] = figures(recipe)
        return self.clean[state]

    def change_a_setting(self):
        key = self.rng.choice(list(CHOICES))
        self.settings[key] = next(value for value in CHOICES[key] if value != self.settings[key])

    def edit_a_transcript(self):
        words = json.loads((path := self.rng.choice(sorted(self.root.glob("calls/text/*")))).read_text())
        before, word = path.stat(), self.rng.choice(words)
        word["word"] = word["word"][::-1]
        put(path, json.dumps(words))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def replace_a_call(self):
        write_call(self.root / "calls", f"call{self.rng.randrange(4)}", turns=3, seed=self.rng.randrange(10, 10_000))

    def plant_a_file(self):
        self.planted.append(put(self.recipe / self.rng.choice(FOLDERS) / f"{self.rng.choice(WORDS)}.txt", PLANTED))

    def damage_the_dump(self):
        path = self.rng.choice(sorted(self.recipe.glob("dump/units/*/shard*/units.u16")))
        path.write_bytes(bytes(path.stat().st_size))


def figures(recipe):
    return {key: row for key, row in results(recipe).items() if key[1] != "real_time_factor"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("ESPNET_COT_TEST_SEQUENCES", 1))))
def test_every_figure_is_a_clean_run_s_and_no_planted_file_is_lost_or_packed(tmp_path, capsys, seed):
    user, outcomes = User(tmp_path, seed), set()
    actions = [user.change_a_setting] * 3 + [user.plant_a_file] * 2
    actions += [user.edit_a_transcript, user.replace_a_call, user.damage_the_dump]
    assert run_stages(user.recipe, *user.flags) == 0
    for step in range(STEPS):
        user.rng.choice(actions)()
        first = user.rng.choice([1, user.rng.randint(2, 13)])
        last = user.rng.choice([13, user.rng.randint(first, 13)])
        if step == STEPS - 1:
            first, last = 1, 13
        capsys.readouterr()
        while status := run_stages(user.recipe, *user.flags, f"--nj={1 + step % 4 // 3}", first=first, last=last):
            error = capsys.readouterr().err.splitlines()[-1]
            assert status == 1 and all(path.read_text() == PLANTED for path in user.planted)
            outcomes.add("refused")
            if not (named := [path for path in user.planted if f"{path}: no stage wrote this" in error]):
                assert "run from stage" in error or "run stage" in error
                break
            named[0].unlink()
            user.planted = [path for path in user.planted if path != named[0]]
        assert all(path.read_text() == PLANTED for path in user.planted)
        packed = {path for path in user.recipe.glob("exp/cot/pack/**/*.txt") if path.read_text() == PLANTED}
        assert packed <= {*user.planted}
        if not status and last >= 11:
            assert figures(user.recipe) == user.figures_of_a_clean_run()
            outcomes.add("reported")
    assert outcomes == {"refused", "reported"}
