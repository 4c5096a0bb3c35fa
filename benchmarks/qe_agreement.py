"""Compare QE's scores with the original code's, on checkpoints that the original code writes.

    python benchmarks/qe_agreement.py SOURCE OUTPUT... --comet-python A/bin/python
        --metricx-python B/bin/python

The networks are small and random, and the tokeniser is XLM-R's. For MetricX its pieces are
rearranged as mT5's are, unless --pieces names mT5's own spiece.model. The text is the first
lines of SOURCE with each OUTPUT, and some awkward pairs. It fails at a difference above 1e-4.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import nmtsmt
from nmtsmt.core.lines import read_parallel
from nmtsmt.features.qe import QeFeature

PEER = Path(__file__).with_name("qe_agreement_peer.py")
TOLERANCE = 1e-4
AWKWARD = [
    *(
        "",
        " ",
        " two  spaces ",
        "a\tb\u00a0",
        "ｆｕｌｌ ﬁ cafe\u0301 Vie\u0323\u0302t",
        "𓂀𓃭 🫨 ....... 1000000",
    ),
    *("a <s> b </s> c<unk>", "<pad> a<pad> b", "long " * 300, "far too long. " * 500),
]
KIWI = {"input_segments": ["mt", "src"], "layer_norm": False}
COMETS = {
    "COMET-QE": ("referenceless_regression_metric", {"final_activation": "Sigmoid"}),
    "COMET-QE, one layer": ("referenceless_regression_metric", {"layer": 1}),
    "CometKiwi": ("unified_metric", KIWI | {"layer_transformation": "sparsemax_patch"}),
    "CometKiwi XL": ("unified_metric", KIWI | {"encoder_model": "XLM-RoBERTa-XL"}),
    "UniTE, with word tags": ("unified_metric", {"word_level_training": True, "word_layer": 2}),
}
METRICXS = {
    "MetricX-24": {"config": {}, "saving": {}},
    "MetricX-24, in several files": {
        "config": {"tie_word_embeddings": True},
        "saving": {"max_shard_size": "10MB"},
    },
}


def write_encoder(folder: Path, xlmr: Path, large: bool) -> None:
    shutil.copytree(xlmr, folder)
    sizes = {"hidden_size": 32, "num_attention_heads": 4, "intermediate_size": 64}
    sizes |= {"num_hidden_layers": 3, "initializer_range": 0.2}
    config = json.loads((folder / "config.json").read_text()) | sizes
    config["model_type"] += "-xl" * large
    (folder / "config.json").write_text(json.dumps(config))


def like_mt5(xlmr: Path) -> bytes:
    """Three special symbols, the 256 bytes, and pieces up to 250,100."""
    model = ModelProto.FromString((xlmr / "sentencepiece.bpe.model").read_bytes())
    piece = ModelProto.SentencePiece
    first = [("<pad>", piece.CONTROL), ("</s>", piece.CONTROL), ("<unk>", piece.UNKNOWN)]
    first += [(f"<0x{byte:02X}>", piece.BYTE) for byte in range(256)]
    result = ModelProto(
        pieces=[piece(piece=text, type=kind) for text, kind in first] + model.pieces[3:249_844],
        trainer_spec=model.trainer_spec,
        normalizer_spec=model.normalizer_spec,
    )
    special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "byte_fallback": True}
    result.trainer_spec.MergeFrom(type(model.trainer_spec)(**special))
    return result.SerializeToString()


def compare(python: str, family: str, jobs: dict[str, dict], pairs: list, folder: Path) -> float:
    """Print a line for each model, and return the largest difference."""
    (job := folder / "job.json").write_text(json.dumps({"models": jobs, "pairs": pairs}))
    subprocess.run([python, PEER, family, job], check=True, stdout=sys.stderr)
    nbest = nmtsmt.NBest.from_lists([[hypothesis] for _, hypothesis in pairs])
    largest = 0.0
    for name in jobs:
        theirs = np.array(json.loads((folder / name / "scores.json").read_text()))
        feature = QeFeature(folder / name, device="cpu")
        ours = feature.compute(nbest, [source for source, _ in pairs])["QE"]
        gaps = np.abs((-ours if family == "metricx" else ours) - theirs)
        largest = np.maximum(largest, gaps.max())
        print(
            f"{name}: largest difference {gaps.max():.1e}, at pair {gaps.argmax()}, "
            f"in scores from {theirs.min():.3f} to {theirs.max():.3f}",
            flush=True,
        )
    return largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", type=Path)
    parser.add_argument("outputs", type=Path, nargs="+")
    parser.add_argument("--comet-python", help="of an environment with unbabel-comet")
    parser.add_argument("--metricx-python", help="of an environment that can import metricx24")
    parser.add_argument("--pieces", type=Path)
    parser.add_argument("--lines", type=int, default=30)
    args = parser.parse_args()
    if not (args.comet_python or args.metricx_python):
        parser.error("give --comet-python, --metricx-python or both")
    rows = list(islice(read_parallel(args.source, *args.outputs), args.lines))
    pairs = [(source, text) for source, *texts in rows for text in texts]
    source, text = pairs[0]
    pairs += [pair for odd in AWKWARD for pair in ((source, odd), (odd, text), (odd, odd))]
    print(f"{len(pairs)} pairs")
    files = ["config.json", "tokenizer*.json", "sentencepiece.bpe.model"]
    xlmr = Path(snapshot_download("FacebookAI/xlm-roberta-base", allow_patterns=files))
    differences = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if args.comet_python:
            for name in COMETS:
                write_encoder(folder / name / "encoder", xlmr, large="XL" in name)
            differences.append(compare(args.comet_python, "comet", COMETS, pairs, folder))
        if args.metricx_python:
            pieces = args.pieces.read_bytes() if args.pieces else like_mt5(xlmr)
            for name in METRICXS:
                (folder / name).mkdir()
                (folder / name / "spiece.model").write_bytes(pieces)
            differences.append(compare(args.metricx_python, "metricx", METRICXS, pairs, folder))
    sys.exit(int(not np.max(differences) <= TOLERANCE))


if __name__ == "__main__":
    main()
