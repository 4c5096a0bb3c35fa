"""What the drivers do without Moses, with bad text, and with programs that misbehave."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError, MissingDependencyError, ProgramError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.moses_wrappers.decoder import run_decoder
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.moses_wrappers.kbmira import run_kbmira
from nmtsmt.moses_wrappers.mgiza import run_mgiza
from nmtsmt.moses_wrappers.training import run_training
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.ini import default_ini, read_ini
from nmtsmt.smt.moses_decoder import MosesDecoder, filter_model


def test_what_is_missing_is_named_with_the_ways_out(fake_moses, monkeypatch):
    monkeypatch.delenv("MOSES_HOME", raising=False)
    with pytest.raises(MissingDependencyError, match=r"not set.*install_moses.sh.*=builtin"):
        find_moses()
    home = fake_moses().home
    (home / "bin/kbmira").unlink()
    (home / "bin/score").chmod(0o644)
    monkeypatch.setenv("MOSES_HOME", str(home))
    with pytest.raises(MissingDependencyError, match="lacks bin/kbmira, bin/score"):
        find_moses()
    assert find_moses(["bin/moses"]).home == home


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('head -2; touch "$8"', "moses gave 2 results for 3 inputs"),
        ("cat; echo '0 ||| a ||| F= 1 ||| 1' > \"$8\"", "moses gave 1 results for 3 inputs"),
        ('cat; echo nonsense > "$8"', "cannot be read"),
        ("echo no such feature >&2; exit 1", r"(?s)exit code 1.*-config.*no such feature"),
    ],
)
def test_a_faulty_decoder(fake_moses, tmp_path, script, message):
    with pytest.raises(ProgramError, match=message):
        run_decoder(fake_moses({"bin/moses": script}), tmp_path / "ini", ["a", "b", "c"], tmp_path)


@pytest.mark.parametrize("token", ["a|b", "[X]", "<seg"])
def test_unescaped_text_stops(fake_moses, tmp_path, token):
    with pytest.raises(InputError, match=r"line 2: Moses gives the token .* special meaning"):
        run_decoder(fake_moses(), tmp_path / "ini", ["a", token], tmp_path)
    write_lines(text := tmp_path / "text", ["a", token])
    with pytest.raises(InputError, match="text, line 2"):
        run_training(fake_moses(), text, text, None, tmp_path)


def test_an_aligner_that_loses_pairs(fake_moses, tmp_path):
    entry = r"# Sentence pair (1)\n2\nNULL ({ }) 2 ({ 1 })\n"
    scripts = {
        "training-tools/mkcls": "touch source.vcb.classes target.vcb.classes",
        "training-tools/snt2cooc": 'touch "$1"',
        "training-tools/mgiza": f"printf '{entry}' > source.A3.final.part000",
    }
    with pytest.raises(ProgramError, match="mgiza gave 1 results for 2 inputs"):
        run_mgiza(fake_moses(scripts), [(["a"], ["b"])] * 2, tmp_path)


def test_training_that_makes_nothing(fake_moses, tmp_path):
    write_lines(text := tmp_path / "text", ["a"])
    with pytest.raises(ProgramError, match="without writing phrase-table"):
        run_training(fake_moses(), text, text, None, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_weights_that_are_not_numbers(fake_moses):
    moses = fake_moses({"bin/kbmira": "echo F0 -nan > weights"})
    with pytest.raises(ProgramError, match="not finite"):
        run_kbmira(moses, np.array([0, 1]), np.ones((1, 1)), np.ones((1, 10)), np.ones(1))


def test_a_compiled_model_is_refused(fake_moses, our_model, tmp_path):
    with pytest.raises(InputError, match="compiled file, which Moses cannot read"):
        MosesDecoder(
            fake_moses(), read_ini(compile_model(our_model, tmp_path / "c", buffer_mib=16))
        )


phrases = st.lists(st.sampled_from(["a", "ab", "é", "a\u00a0b"]), min_size=1, max_size=4).map(
    " ".join
)


@given(st.lists(phrases, max_size=12), st.lists(phrases, max_size=3), st.integers(1, 4))
def test_filtering_keeps_just_the_usable_entries(tmp_path, sources, sentences, longest):
    entries = [f"{source} ||| x ||| {number}" for number, source in enumerate(sources)]
    write_lines(tmp_path / "table.gz", entries)
    ini = filter_model(default_ini(tmp_path / "table", None, [], 0), sentences, longest, tmp_path)
    assert list(read_lines(ini.of_kind("PhraseDictionaryMemory")[0].file)) == [
        entry
        for entry, source in zip(entries, sources, strict=True)
        if source.count(" ") < longest and any(f" {source} " in f" {s} " for s in sentences)
    ]
