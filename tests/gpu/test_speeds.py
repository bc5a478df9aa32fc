from benchmarks.gpu import TINY, speeds


def test_the_benchmark_measures_every_path(device):
    rows = {row["path"]: row for row in speeds(TINY, device)}
    assert {"train", "train, LoRA", "train, FSDP", "decode, 1 x 1 samples, eager"} <= rows.keys()
    assert any("CUDA graphs" in path for path in rows) == (device == "cuda")
    assert all(row["ms a step"] > 0 for row in rows.values())
