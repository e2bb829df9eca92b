"""Absurd models are refused by name, before any work is done."""

import pytest

import pide

COUNTS = """
sampling_interval = 1
bounds = [-3, 3]
[[sensor]]
sigma = 0
h0 = { drift = 0, jumps = { law = "fixed", rate = 2, size = 1 } }
h1 = { tilt = 0.5 }
"""
LAW = '{ law = "fixed", rate = 2, size = 1 }'
CASES = {
    "rate": ("rate = 2", "rate = 1e9", r"1e\+09 jumps fall in one sampling interval"),
    "tilt": ("tilt = 0.5", "tilt = 1e20", "jumps fall in one sampling interval"),
    "huge rate": ("rate = 2", "rate = 1e300", r"rate = 1e\+300 is past the limit"),
    "sigma": ("sigma = 0", "sigma = 1e200", r"sigma = 1e\+200 is past the limit"),
    "tiny sigma": ("sigma = 0", "sigma = 1e-200", "sigma = 1e-200 is below the limit"),
    "size": ("size = 1", "size = 1e-300", "size = 1e-300 is below the limit"),
    "drift": ("drift = 0", "drift = -1e300", "drift = .* is past the limit"),
    "interval": ("interval = 1", "interval = 1e300", "sampling_interval = .* is past the limit"),
    "scales": ("sigma = 0", "sigma = 1e20", "the noise .* is past the limit of .* times a jump"),
    "counts in noise": ("sigma = 0", "sigma = 1e9", "too many jumps of fixed size"),
    "laws": (LAW, f"[{', '.join([LAW] * 1000)}]", "1000 jump laws are past the limit"),
    "lists": ("[-3, 3]", "[" * 5000 + "]" * 5000, "nested too deeply"),
    "tables": ("[-3, 3]", "{a=" * 5000 + "1" + "}" * 5000, "nested too deeply"),
    "dotted keys": ("bounds", "a." * 200_000 + "a", "nested too deeply"),
    "digits": ("size = 1", "size = " + "1" * 5000, "thousands of digits"),
}


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit(tmp_path, case):
    old, new, cause = CASES[case]
    (tmp_path / "model.toml").write_text(COUNTS.replace(old, new))
    with pytest.raises(pide.InputError, match=cause):
        pide.evaluate(pide.load(tmp_path / "model.toml"))
