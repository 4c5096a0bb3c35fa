"""Tiny models of each kind, with their scores computed one pair at a time and with no shortcut."""

import io
import json
import shutil
from fnmatch import fnmatch
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import yaml

from ..mbr.conftest import encoder  # noqa: F401

KIWI = {
    "class_identifier": "unified_metric",
    "input_segments": ["mt", "src"],
    "layer_transformation": "sparsemax_patch",
    "layer_norm": False,
}
COMET_QE = {"class_identifier": "referenceless_regression_metric", "final_activation": "Sigmoid"}


class PlainComet:
    def __init__(self, xlmr, folder, settings):
        from tokenizers import Tokenizer

        self.xlmr, self.folder, self.settings = xlmr, folder, {"pretrained_model": "enc"} | settings
        self.joint = settings["class_identifier"] == "unified_metric"
        self.tokenizer = Tokenizer.from_file(str(xlmr.folder / "tokenizer.json"))
        self.tokenizer.add_special_tokens(["<pad>"])
        torch.manual_seed(1)
        self.state = {f"encoder.model.{k}": v for k, v in xlmr.model.state_dict().items()}
        self.mix = torch.tensor([0.5, -1.0, 0.9, 0.2])
        for n, value in enumerate(self.mix):
            self.state[f"layerwise_attention.scalar_parameters.{n}"] = value[None]
        self.state["layerwise_attention.gamma"] = torch.tensor([1.3])
        for n, shape in {0: (10, 16 if self.joint else 64), 3: (1, 10)}.items():
            self.state[f"estimator.ff.{n}.weight"] = torch.randn(shape) / 4
            self.state[f"estimator.ff.{n}.bias"] = torch.randn(shape[0]) / 4
        shutil.copytree(xlmr.folder, folder / "enc")
        (folder / "checkpoints").mkdir()
        self.save()

    def save(self, **more):
        torch.save({"state_dict": self.state, **more}, self.folder / "checkpoints/model.ckpt")
        (self.folder / "hparams.yaml").write_text(yaml.safe_dump(self.settings))

    def inner_ids(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False).ids[:38]

    def states(self, ids):
        layers = self.xlmr.model(torch.tensor([ids]), output_hidden_states=True).hidden_states
        if "sent_layer" in self.settings:
            return layers[self.settings["sent_layer"]][0]
        if self.settings.get("layer_norm", True):
            layers = [(layer - layer.mean()) / layer.std(correction=0) for layer in layers]
        return 1.3 * sum(w * x[0] for w, x in zip(self.mix.softmax(0), layers, strict=True))

    def vector(self, text):
        ids = [0, *self.inner_ids(text), 2]
        return self.states(ids)[torch.tensor(ids) != 1].sum(0) / len(ids)

    @torch.no_grad()
    def score(self, source, text):
        if self.joint:
            ids = [0, *self.inner_ids(text), 2, 2, *self.inner_ids(source), 2]
            x = self.states([n for n in ids if n != 1][:42])[0]
        else:
            h, s = self.vector(text), self.vector(source)
            x = torch.cat([h, s, h * s, abs(h - s)])
        for n in (0, 3):
            x = self.state[f"estimator.ff.{n}.weight"] @ x + self.state[f"estimator.ff.{n}.bias"]
            x = x if n else x.tanh()
        return float(x.sigmoid() if self.settings.get("final_activation") else x)


@pytest.fixture
def comet(encoder, tmp_path):  # noqa: F811
    def make(kind, **changes):
        settings = {"kiwi": KIWI, "qe": COMET_QE}[kind] | changes
        return PlainComet(encoder, tmp_path / "comet", settings)

    return make


@pytest.fixture(scope="session")
def mt5():
    """A network, and pieces that are single letters, with bytes for all else as mT5 has."""
    reason = 'needs pip install ".[hf]"'
    transformers = pytest.importorskip("transformers", reason=reason)
    sentencepiece = pytest.importorskip("sentencepiece", reason=reason)
    pytest.importorskip("google.protobuf", reason=reason)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["source: the quick brown fox jumps over a lazy dog."]),
        model_writer=(pieces := io.BytesIO()),
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        byte_fallback=True,
        max_sentencepiece_length=1,
        vocab_size=288,
        num_threads=1,
        minloglevel=2,
    )
    torch.manual_seed(0)
    sizes = {"d_model": 4, "d_kv": 4, "d_ff": 8, "num_layers": 2, "num_heads": 1}
    network = transformers.MT5Model(transformers.MT5Config(**sizes)).eval()
    splitter = sentencepiece.SentencePieceProcessor(model_proto=pieces.getvalue())
    return SimpleNamespace(network=network, sizes=sizes, splitter=splitter)


class PlainMetricX:
    def __init__(self, mt5, folder):
        self.mt5, self.folder = mt5, folder
        self.config = mt5.sizes | {"architectures": ["MT5ForRegression"], "model_type": "mt5"}
        self.config["tie_word_embeddings"] = False
        self.state = dict(mt5.network.state_dict())
        self.state["lm_head.weight"] = torch.zeros(250112, 4)
        self.state["lm_head.weight"][250089] = 3 * self.last_state([270, 280, 275])
        folder.mkdir()
        (folder / "spiece.model").write_bytes(mt5.splitter.serialized_model_proto())
        self.save()

    def save(self):
        torch.save(self.state, self.folder / "pytorch_model.bin")
        (self.folder / "config.json").write_text(json.dumps(self.config))

    @torch.no_grad()
    def last_state(self, ids):
        start = torch.tensor([[0]])
        return self.mt5.network(torch.tensor([ids]), decoder_input_ids=start)[0][0, 0]

    def score_ids(self, ids):
        logits = self.state["lm_head.weight"] @ self.last_state(ids[:1535])
        return -min(max(float(logits[250089]), 0), 25)

    def score(self, source, text):
        return self.score_ids(self.mt5.splitter.encode(f"source: {source} candidate: {text}"))


@pytest.fixture
def metricx(mt5, tmp_path):
    return PlainMetricX(mt5, tmp_path / "metricx")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A mock of the hub, which serves the folders in ``models`` and lists what it has ``sent``."""
    mock = SimpleNamespace(models={}, sent=[])

    def download(name, allow_patterns):
        if name not in mock.models:
            raise OSError("404 Client Error")
        cache = tmp_path / "hub" / f"models--{name.replace('/', '--')}" / "snapshots" / "0"
        for file in filter(Path.is_file, mock.models[name].rglob("*")):
            place = file.relative_to(mock.models[name])
            if any(fnmatch(str(place), pattern) for pattern in allow_patterns):
                mock.sent.append(str(place))
                (cache / place).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, cache / place)
        return cache

    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "snapshot_download", download)
    return mock
