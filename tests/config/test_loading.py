import pytest

from espnet_cot.config.loading import build, file_layers, override_layer
from espnet_cot.console.errors import UserError
from espnet_cot.recipes.dialogue.settings import Settings


def load(tmp_path, text, *overrides):
    (tmp_path / "a.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return build(Settings, [*file_layers(tmp_path / "a.yaml", []), *map(override_layer, overrides)])


def test_later_layers_win_key_by_key(tmp_path):
    (tmp_path / "base.yaml").write_text("train: {max_steps: 5, seed: 3, clip: 2}")
    train = load(tmp_path, "extends: base.yaml\ntrain: {seed: 4, clip: 3}", "train.clip=4").train
    assert (train.max_steps, train.seed, train.clip) == (5, 4, 4)


def test_setting_one_key_of_a_group_keeps_that_group_s_own_defaults(tmp_path):
    settings = load(tmp_path, "", "decode.transcript.top_k=5", "pretrain.max_steps=9")
    assert settings.decode.transcript.temperature == 0
    assert set(settings.pretrain.mix) == {"asr", "tts", "text"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it(tmp_path, encoding):
    settings = load(tmp_path, "train:\r\n  learning_rate: 1e-4\r\ncorpus:\r\n  source: appels/été\r\n".encode(encoding))
    assert (settings.train.learning_rate, settings.corpus.source) == (1e-4, "appels/été")


def test_a_path_given_to_set_stays_as_typed(tmp_path):
    assert load(tmp_path, "", "corpus.source=/data/take #2: new").corpus.source == "/data/take #2: new"


@pytest.mark.parametrize(
    ("text", "overrides", "message"),
    [
        ("train: {max_step: 5}", [], r"a.yaml: unknown setting train.max_step; did you mean max_steps\?"),
        ("train: {seed: 1}", ["train.max_step=5"], "--set train.max_step=5: unknown setting"),
        ("", ["trian.max_steps=5"], "did you mean train"),
        ("", ["train.max_steps=many"], "train.max_steps: .*integer, not 'many'"),
        ("", ["train.max_steps=-1"], "greater than or equal to 0"),
        ("", ["model.head.kind=deep"], "depth, delay, table"),
        ("", ["train=5"], "train is a group of settings"),
        ("", ["train.max_steps"], "expected key=value"),
        ("train:\n  seed: 1\n  seed: 2", [], "a.yaml:3: .*duplicate key"),
        ("train:\n\tseed: 1", [], "a.yaml:2: not valid YAML"),
        ("corpus: {source: été}".encode("cp1252"), [], "not UTF-8"),
        ("extends: a.yaml", [], "extends itself"),
    ],
)
def test_a_fault_is_one_line_that_names_its_place(tmp_path, text, overrides, message):
    with pytest.raises(UserError, match=message) as error:
        load(tmp_path, text, *overrides)
    assert "\n" not in str(error.value)


def test_a_mix_is_replaced_whole_but_a_dotted_key_reaches_into_it(tmp_path):
    assert load(tmp_path, "pretrain: {mix: {asr: 1}}", "pretrain.mix.tts=2").pretrain.mix == {"asr": 1, "tts": 2}
    assert load(tmp_path, "", "pretrain.mix={}").pretrain.mix == {}


def doubling(form):
    return "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {form.replace('@', f'*a{n}')}\n" for n in range(200))


@pytest.mark.parametrize(
    ("text", "overrides", "message"),
    [
        ("a: " + "[" * 100_000, [], "a.yaml: nested more than 100"),
        ("- " * 100_000, [], "a.yaml: nested more than 100"),
        ("systems: &a {cot: *a}", [], "a.yaml: nested more than 100"),
        (doubling("[@]"), [], "a.yaml: nested more than 100"),
        (doubling("[@, @]"), [], "a.yaml: over 1,000,000 characters"),
        (doubling("{<<: [@, @]}"), [], "a.yaml: over 1,000,000 characters"),
        ("", ["train=" + "{a: " * 5000], "--set train=.*nested more than 100"),
        ("", ["a." * 5000 + "a=1"], "--set a.a.*nested more than 100"),
    ],
    ids=range(8),
)
def test_yaml_that_is_too_deep_or_too_large_is_refused(tmp_path, text, overrides, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text, *overrides)


@pytest.mark.parametrize(("files", "times"), [(500, 1), (40, 2)])
def test_endless_extending_is_refused(tmp_path, files, times):
    for number in range(files):
        (tmp_path / str(number)).write_text(f"extends: {[number + 1] * times * (number + 1 < files)}")
    with pytest.raises(UserError, match="more than 100 files"):
        load(tmp_path, "extends: ['0']")


def test_anchors_and_merges_work(tmp_path):
    settings = load(tmp_path, "pretrain: &both {seed: &n 7, clip: 2}\ntrain: {<<: *both, clip: 3, max_steps: *n}")
    assert (settings.train.seed, settings.train.clip, settings.train.max_steps) == (7, 3, 7)
