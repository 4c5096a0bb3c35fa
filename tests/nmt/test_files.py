import shutil

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.npz import read_npz, write_npz
from nmtsmt.nmt.vocabulary import Segmenter, Vocabulary, build_vocabulary
from nmtsmt.text.processor import TextPair, TextProcessor


def arrays(model):
    return {name: weight.numpy() for name, weight in model.network.weights.items()}


def write_as_marian(folder, model, **changes):
    """An untied model as older Marian wrote it: few keys, padded YAML, a transposed output."""
    configuration = {
        "type": "transformer",
        "dim-emb": 8,
        "transformer-dim-ffn": 12,
        "transformer-heads": 2,
        "enc-depth": 2,
        "dec-depth": 2,
        "dim-vocabs": [7, 7],
    }
    text = yaml.safe_dump(configuration | changes).encode().ljust(256, b"\0")
    weights = arrays(model) | {"special:model.yml": np.frombuffer(text, np.int8)}
    weights["decoder_ff_logit_out_W"] = weights.pop("decoder_ff_logit_out_Wt").T
    np.savez(folder / "best.npz", **weights)
    return folder / "best.npz"


@pytest.mark.parametrize("tying", ["none", "target", "source", "all"])
@pytest.mark.parametrize("norm", ["pre", "post"])
def test_a_model_survives_its_file(random_model, tmp_path, tying, norm):
    model = random_model(tying=tying, norm=norm, right_to_left=norm == "pre")
    write_npz(tmp_path / "model.npz", model.network.architecture, arrays(model))
    architecture, weights = read_npz(tmp_path / "model.npz")
    assert architecture == model.network.architecture
    np.testing.assert_equal(weights, arrays(model))


def test_marians_own_layout_is_read(random_model, tmp_path):
    model = random_model(tying="none", right_to_left=True)
    path = write_as_marian(tmp_path, model)
    with pytest.raises(InputError, match="no vocabulary"):
        NmtModel.load(path)
    entries = "".join(f"{t}: {i}\n" for i, t in enumerate(["</s>", "<unk>", *"abcde", "no", "12"]))
    (tmp_path / "v.yml").write_text(entries)
    (tmp_path / "best.npz.yml").write_text("right-left: true\nvocabs: [old/v.yml, old/v.yml]\n")
    pair = ["a no b"], [["c d 12"]]
    assert NmtModel.load(path).score(*pair)[0] == pytest.approx(model.score(*pair)[0])
    (tmp_path / "vocab.yml").write_text("</s>: 0\n<unk>: 1\n")
    with pytest.raises(InputError, match="2 entries"):
        NmtModel.load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"type": "s2s"}, "type: s2s"),
        ({"transformer-ffn-activation": "gelu"}, "activation"),
        ({"transformer-postprocess": "dhn"}, "neither"),
        ({"enc-depth": 3}, "encoder_l3_self_Wq"),
        ({"nmtsmt-format": 2}, "Upgrade"),
    ],
)
def test_other_networks_are_refused(random_model, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_npz(write_as_marian(tmp_path, random_model(tying="none"), **changes))


def test_damaged_models_are_refused(trained, tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        NmtModel.load(tmp_path)
    (tmp_path / "model.npz").write_bytes((trained / "model.npz").read_bytes()[:9000])
    with pytest.raises(InputError, match="not a whole model"):
        NmtModel.load(tmp_path)


@given(
    st.lists(st.text(min_size=1) | st.sampled_from(["no", "~", "1", "\x85", "\u2028"]), unique=True)
)
def test_any_token_survives_the_vocabulary(tmp_path, tokens):
    Vocabulary(["</s>", "<unk>", *tokens]).save(tmp_path / "vocab.yml")
    assert Vocabulary.load(tmp_path / "vocab.yml").tokens[2:] == tokens


@pytest.mark.parametrize("text", ["", "- a", "a: b", "</s>: 0\n<unk>: 2", "</s>: 0\na: 1", "{"])
def test_bad_vocabularies_are_refused(tmp_path, text):
    (tmp_path / "vocab.yml").write_text(text)
    with pytest.raises(InputError, match=r"vocab\.yml"):
        Vocabulary.load(tmp_path / "vocab.yml")


def test_rare_subwords_are_spelt_with_shorter_ones(tmp_path):
    (tmp_path / "codes").write_text("#version: 0.2\na b</w>\nb a</w>\n")
    (tmp_path / "text").write_text("ab ab ab ba a bb\n")
    build_vocabulary([tmp_path / "text"], tmp_path / "codes", tmp_path / "vocab.yml", min_count=2)
    segmenter = Segmenter(Vocabulary.load(tmp_path / "vocab.yml"), tmp_path / "codes")
    assert segmenter.vocabulary.tokens == ["</s>", "<unk>", "ab", "a", "b@@"]
    assert segmenter.encode("ab ba 猫") == [2, 4, 3, 1]
    assert segmenter.decode([2, 4, 3]) == "ab ba"


def test_generate_reads_and_writes_raw_text(cli, trained, tmp_path):
    shutil.copytree(trained, tmp_path / "m")
    (tmp_path / "truecase").write_text("el (2/2)\no (2/2)\n")
    sides = (TextProcessor(language, tmp_path / "truecase") for language in ("es", "pt"))
    TextPair(*sides).save(tmp_path / "m" / "text")
    stdin = "\ufeffEl perro come\r\n\npan\u2028猫"
    result = cli("nmt", "generate", "--model", "m", "m/model.npz", "--nbest", 2, stdin=stdin)
    rows = [line.split(" ||| ") for line in result.stdout.split("\n")[:-1]]
    assert [row[0] for row in rows] == ["0", "0", "1", "2", "2"]
    assert (rows[0][1], rows[2][1]) == ("O cão come", "")
    assert rows[0][2].split()[::2] == ["F0=", "F1="]


def test_generate_samples_tokenised_text(cli, trained):
    options = ["--model", trained, "--sample", "top-p"]
    result = cli("nmt", "generate", *options, "--nbest", 3, stdin="el pan\n")
    assert [line.split(" ||| ")[1] for line in result.stdout.splitlines()] == ["o pão"] * 3
    assert cli("nmt", "generate", *options, "--beam", 3).returncode == 2
