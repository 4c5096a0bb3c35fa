"""Each kind's scores and files. benchmarks/qe_agreement.py compares with the original code."""

import json
import shutil
import sys
from codecs import BOM_UTF8
from fractions import Fraction
from types import ModuleType

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nmtsmt import InputError, Mbr, NBest
from nmtsmt.features.qe import QeFeature
from nmtsmt.features.settings import DEFAULT_QE_MODEL
from nmtsmt.selection import token_batches
from nmtsmt.selection.mbr.comet_model import LayerMix
from nmtsmt.selection.qe.loading import qe_files

SOURCES = ["el gato", "no lists", "un perro que ladra", "el gato"]
LISTS = [["the cat", "a cat sat", "the cat"], [], ["dogs bark", "the cat"], ["a cat sat", "cats"]]


def column(model=None, lists=LISTS, sources=SOURCES, first_id=0, **settings):
    nbest = NBest.from_lists(lists, first_id=first_id)
    return QeFeature(model, device="cpu", **settings).compute(nbest, sources)["QE"]


def assert_plain(found, plain, lists=LISTS, sources=SOURCES):
    pairs = zip(sources, lists, strict=True)
    expected = [plain.score(source, text) for source, texts in pairs for text in texts]
    assert_allclose(found, expected, atol=2e-5)
    assert max(expected) - min(expected) > 1e-2


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("qe", {}),
        ("qe", {"layer_norm": False, "final_activation": None}),
        ("kiwi", {}),
        ("kiwi", {"layer_norm": True, "input_segments": ["mt", "src", "ref"]}),
        ("kiwi", {"sent_layer": 2, "layer": "mix"}),
    ],
)
def test_comet_models_equal_the_plain_computation(comet, kind, changes, monkeypatch):
    monkeypatch.setattr(token_batches, "_TOKENS_PER_BATCH", 90)
    plain, long = comet(kind, **changes), "far too long " * 9
    lists, sources = [*LISTS, ["", "a<pad>b", long], ["cat", long]], [*SOURCES, "", long]
    assert_plain(column(plain.folder, lists, sources), plain, lists, sources)


def test_metricx_equals_the_plain_computation_negated(metricx):
    found = column(metricx.folder)
    assert_plain(found, metricx)
    assert (found > -25).all() and (found < 0).all()


@pytest.mark.parametrize(("factor", "score"), [(100, "-25.0"), (-1, "0.0")])
def test_metricx_is_clipped(metricx, factor, score):
    metricx.state["lm_head.weight"] *= factor
    metricx.save()
    assert set(map(str, column(metricx.folder))) == {score}


def test_metricx_splits_text_as_its_own_code_does(metricx):
    """An empty text leaves a space, and unknown characters are one token, not their bytes."""
    space, f, i = map(metricx.mt5.splitter.piece_to_id, "▁fi")
    ends = {"": [space], "𓂀𓃭": [space, 2], " ﬁ  i ": [space, f, i, space, i, space]}
    start = metricx.mt5.splitter.encode("source: a candidate:")
    expected = [metricx.score_ids(start + end) for end in ends.values()]
    assert_allclose(column(metricx.folder, [[*ends]], ["a"]), expected, atol=2e-5)


def test_metricx_reads_1535_tokens_and_says_so(metricx, caplog, monkeypatch):
    read = []
    spy = "nmtsmt.selection.qe.metricx._Network.forward"
    monkeypatch.setattr(spy, lambda _, ids, mask: read.extend(ids.tolist()) or mask[:, 0])
    encode = metricx.mt5.splitter.encode
    text = "x" * (1535 - len(encode("source: a candidate: y"))) + "y"
    column(metricx.folder, [[text], [f"{text}z"]], ["a"] * 2, first_id=10)
    assert read == [encode(f"source: a candidate: {text}")] * 2
    assert [message.split(" tokens")[0] for message in caplog.messages] == [
        "line 12: QE reads only the first 1535"
    ]


@pytest.mark.parametrize(("kind", "limit"), [("qe", 40), ("kiwi", 42)])
def test_comet_models_name_a_cropped_line(comet, kind, limit, caplog):
    column(comet(kind).folder, [["a"], ["a", "b" * 50]], ["a", "a"], first_id=6)
    [message] = caplog.messages
    assert message.startswith("line 8: ") and f"only the first {limit} tokens" in message


@pytest.mark.parametrize(("kind", "rows"), [("qe", 6), ("kiwi", 5)])
def test_nothing_is_encoded_twice(comet, kind, rows, monkeypatch):
    encoded, forward = [], LayerMix.forward
    monkeypatch.setattr(LayerMix, "forward", lambda *a: encoded.append(len(a[1])) or forward(*a))
    column(comet(kind).folder)
    assert encoded == [rows]


def test_a_list_without_rows_has_no_scores(comet):
    assert column(comet("kiwi").folder, [[]], ["a"]).shape == (0,)


@given(st.lists(st.lists(st.integers(1, 9), max_size=30), min_size=1, max_size=12))
def test_batches_keep_the_order_and_the_limit(rows):
    rows = [row * 60 for row in rows]

    def network(ids, mask):
        assert len(ids) == 1 or ids.numel() <= token_batches._TOKENS_PER_BATCH
        return (ids * mask).sum(1)

    sums = token_batches.run_by_length(network, rows, 7, torch.device("cpu"))
    assert sums.tolist() == list(map(sum, rows))


def test_metricx_in_several_files_of_safetensors(metricx):
    from safetensors.torch import save_file

    names = [name for name in metricx.state if "embed_tokens" not in name]
    places = {name: f"model-{number % 2}.safetensors" for number, name in enumerate(names)}
    for file in set(places.values()):
        save_file({n: metricx.state[n] for n in names if places[n] == file}, metricx.folder / file)
    (metricx.folder / "pytorch_model.bin").unlink()
    index = metricx.folder / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": places}))
    assert_plain(column(metricx.folder), metricx)
    index.write_text(json.dumps({"weight_map": places | {"a": "../metricx/model-0.safetensors"}}))
    with pytest.raises(InputError, match=r"index\.json.*leaves the model folder"):
        column(metricx.folder)


def test_bfloat16_weights_are_computed_in_float32(metricx):
    found = []
    for kind in (torch.bfloat16, torch.float32):
        metricx.state = {name: tensor.to(kind) for name, tensor in metricx.state.items()}
        metricx.save()
        found.append(column(metricx.folder).tolist())
    assert found[0] == found[1]


def test_settings_that_were_saved_on_windows(comet, metricx):
    for plain, name in ((comet("kiwi"), "hparams.yaml"), (metricx, "config.json")):
        file = plain.folder / name
        file.write_bytes(BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
        assert_plain(column(plain.folder), plain)


def test_a_checkpoint_of_an_early_lightning_names_its_callbacks(comet):
    plain, name = comet("qe"), "pytorch_lightning.callbacks.model_checkpoint"
    with pytest.MonkeyPatch.context() as patch:
        for module in ("pytorch_lightning", name):
            patch.setitem(sys.modules, module, ModuleType(module))
        callback = type("ModelCheckpoint", (), {"__module__": name})
        sys.modules[name].ModelCheckpoint = callback
        plain.save(callbacks={callback: {"best_model_score": torch.tensor(0.5)}})
    assert_plain(column(plain.folder), plain)


def test_objects_are_not_unpickled(comet, metricx):
    (plain := comet("kiwi")).save(extra=Fraction(1, 3))
    metricx.state["extra"] = Fraction(1, 3)
    metricx.save()
    for folder in (plain.folder, metricx.folder):
        with pytest.raises(InputError, match="tensors and plain values only"):
            column(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"class_identifier": "regression_metric"}, "needs references.*utility comet:MODEL"),
        ({"input_segments": ["mt", "ref"]}, "needs references"),
        ({"class_identifier": "xcomet_metric"}, "class_identifier is xcomet_metric"),
        ({"class_identifier": "referenceless_regression_metric", "layer": 1}, "16 inputs, not 64"),
        ({"encoder_model": "BERT"}, "encoder_model is BERT"),
    ],
)
def test_a_comet_model_that_does_not_fit_is_refused(comet, changes, message):
    plain = comet("kiwi")
    plain.settings |= changes
    plain.save()
    with pytest.raises(InputError, match=message):
        column(plain.folder)


@pytest.mark.parametrize("name", ["../comet/enc", "{}/enc", "comet/enc", "./absent", "~"])
def test_an_encoder_that_a_copy_would_not_find_is_refused(comet, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain = comet("kiwi", pretrained_model=name.format(tmp_path / "comet"))
    for read in (column, qe_files):
        with pytest.raises(InputError, match="nor within the model's folder"):
            read(plain.folder)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: m.config.update(architectures=["MT5Model"]), "is not a QE model"),
        (lambda m: m.config.update(_name_or_path="google/metricx-23-xl-v2p0"), "is MetricX-23"),
        (lambda m: m.config.update(num_layers=1), "has no place for encoder.block.1"),
        (lambda m: m.config.update(d_ff=9), "has the shape"),
        (lambda m: m.state.pop("lm_head.weight"), "lacks lm_head.weight"),
        (lambda m: m.state.update({"lm_head.weight": torch.zeros(9, 4)}), "do not fit"),
        (lambda m: (m.folder / "spiece.model").write_text("text"), "Copy spiece.model"),
    ],
)
def test_a_metricx_that_does_not_fit_is_refused(metricx, damage, message):
    damage(metricx)
    metricx.save()
    with pytest.raises(InputError, match=message):
        column(metricx.folder)


def test_damaged_and_missing_files_are_named(comet, metricx):
    plain = comet("kiwi")
    weights = (plain.folder / "checkpoints/model.ckpt", metricx.folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="is a file"):
        column(weights[0])
    with pytest.raises(InputError, match=r"has neither hparams\.yaml nor config\.json"):
        column(weights[0].parent)
    for folder, file in zip((plain.folder, metricx.folder), weights, strict=True):
        file.write_bytes(file.read_bytes()[:999])
        with pytest.raises(InputError, match="cannot be loaded"):
            column(folder)
        file.unlink()
        with pytest.raises(InputError, match=file.name):
            column(folder)


@given(st.data())
def test_damaged_settings_give_a_message(tmp_path_factory, data):
    name, text = data.draw(
        st.sampled_from(
            [
                ("hparams.yaml", b"class_identifier: unified_metric\ninput_segments: [mt, src]\n"),
                ("config.json", b'{"architectures": ["MT5ForRegression"], "d_model": 4}'),
            ]
        )
    )
    start, stop = sorted(data.draw(st.tuples(*[st.integers(0, len(text))] * 2)))
    folder = tmp_path_factory.mktemp("damaged")
    (folder / name).write_bytes(text[:start] + data.draw(st.binary(max_size=3)) + text[stop:])
    (folder / "spiece.model").touch()
    with pytest.raises(InputError):
        column(folder)


@pytest.mark.parametrize("kind", ["qe", "kiwi"])
def test_mbr_refuses_a_reference_free_model(comet, kind):
    with pytest.raises(InputError, match=r"reads no references.*feature QE"):
        Mbr(f"comet:{comet(kind).folder}")


def test_mbr_refuses_metricx(metricx):
    with pytest.raises(InputError, match=r"is not a COMET model.*feature QE"):
        Mbr(f"comet:{metricx.folder}")


def test_the_default_comes_from_the_hub_with_mt5s_pieces(metricx, hub, tmp_path):
    hub.models |= {DEFAULT_QE_MODEL: metricx.folder, "google/mt5-xl": tmp_path / "mt5"}
    (tmp_path / "mt5").mkdir()
    shutil.move(metricx.folder / "spiece.model", tmp_path / "mt5")
    assert_plain(column(), metricx)


def test_the_wrong_kind_is_refused_before_its_weights_are_downloaded(comet, metricx, hub):
    hub.models["a/comet"] = comet("qe", class_identifier="regression_metric").folder
    hub.models["google/metricx-23-qe-xl-v2p0"] = metricx.folder
    for name in hub.models:
        with pytest.raises(InputError, match=f"{name}: .*needs references"):
            column(hub=name)
    assert hub.sent == ["hparams.yaml", "config.json"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hub": "a/absent"}, r"a/absent: cannot be loaded \(404.*licence"),
        ({"hub": "../model"}, "Give a folder as model=DIR"),
        ({"hub": ""}, "Give a folder as model=DIR"),
        ({"hub": "a/b", "model": "."}, "both model and hub"),
    ],
)
def test_a_wrong_name_is_refused(hub, settings, message):
    with pytest.raises(InputError, match=message):
        column(**settings)
