"""A model folder cannot lead to other files, or run anything."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import nmtsmt


@pytest.fixture(params=["translate", "score"])
def user(request):
    return request.param


@pytest.mark.parametrize("outside", ["../smt", "{}/smt"])
def test_paths_in_the_description(desk, user, outside):
    path = outside.format(Path.cwd())
    desk.edit("model/system.json", lambda text: text.replace('"smt"\n', f'"{path}"\n'))
    desk.stops(user, "system.json", "leaves the model folder")


@pytest.mark.parametrize("outside", ["../../lm.arpa", "{}/lm.arpa", "up/../lm.arpa"])
def test_paths_in_its_moses_ini(desk, user, outside):
    Path("model/smt/up").symlink_to("..")
    path = outside.format(Path.cwd())
    desk.edit("model/smt/moses.ini", lambda text: text.replace("lm0.bin", path))
    desk.stops(user, "moses.ini", "leaves the model folder")


@pytest.mark.parametrize("outside", ["../../v.yml", "{}/v.yml"])
def test_paths_in_marians_options(desk, outside):
    Path("model/nmt/vocab.yml").rename("v.yml")
    path = outside.format(Path.cwd())
    desk.write("model/nmt/model.npz.yml", [f"vocabs: [{path}, {path}]"])
    for name in ("translate", "score", "nmt-generate"):
        desk.stops(name, "leaves the model folder")
    assert nmtsmt.NmtModel.load("model/nmt/model.npz")
    manifest = Path("model/system.json")
    original = manifest.read_text()
    manifest.write_text(re.sub(r'(\[\s*"nmt)"', r'\1/model.npz"', original))
    desk.stops("translate", "is not a model's folder")
    shutil.copy("v.yml", "model/nmt")
    assert desk.result("nmt-generate")


@pytest.mark.parametrize("place", ["nmt/model.npz/", "nmt/weights", "plugins/model.npz"])
def test_a_bare_neural_model_under_any_name(desk, place):
    Path("model/nmt/vocab.yml").rename("v.yml")
    (file := Path("model", place)).parent.mkdir(exist_ok=True)
    file.write_bytes(Path("model/nmt/model.npz").read_bytes())
    vocabulary = Path("v.yml").absolute()
    desk.write(f"{file}.yml", [f"vocabs: [{vocabulary}, {vocabulary}]"])
    desk.edit("model/system.json", lambda text: re.sub(r'(\[\s*")nmt"', rf'\1{place}"', text))
    desk.stops("translate", "is not a model's folder")


def test_links_and_pipes(desk, user):
    weights = Path("model/weights.txt")
    weights.unlink()
    weights.symlink_to("../weights")
    desk.stops(user, "weights.txt: is a link that leaves")
    weights.unlink()
    os.mkfifo(weights)
    desk.stops(user, "weights.txt: is neither a file nor a folder")


@pytest.mark.parametrize(
    ("addition", "refused"),
    [
        ("[n-best-list]\nout\n1", "[n-best-list]"),
        ("[output-search-graph]\nout", "[output-search-graph]"),
        ("[feature]\nPhraseDictionaryTransliteration script-dir=.", "Transliteration"),
    ],
)
def test_a_moses_ini_cannot_write_files_or_run_commands(desk, addition, refused):
    desk.edit(["smt/moses.ini", "model/smt/moses.ini"], lambda text: f"{text}{addition}\n")
    for name in ("smt-decode", "translate"):
        desk.stops(name, "moses.ini, line", refused, "not supported")


class MakesOut:
    def __reduce__(self):
        return Path.touch, (Path("out"),)


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (lambda text: np.array([MakesOut()]), "not a whole model"),
        (lambda text: text + "x: !!python/object/apply:os.mkdir [out]\n", "not a whole model"),
        (lambda text: text.replace("enc-depth: 1", "enc-depth: 999999999"), "more layers"),
    ],
    ids=["pickle", "yaml", "layers"],
)
def test_a_neural_model_is_only_data(desk, change, phrase):
    arrays, key = dict(np.load("model/nmt/model.npz")), "special:model.yml"
    changed = change(arrays[key].tobytes().rstrip(b"\0").decode())
    arrays[key] = np.frombuffer(changed.encode(), np.int8) if isinstance(changed, str) else changed
    np.savez("model/nmt/model.npz", **arrays)
    desk.stops("nmt-generate", "model.npz", phrase)


def test_an_encoder_cannot_name_code_to_load(desk):
    clean = desk.result("drnmt-apply")
    Path("reranker/drnmt.files.json").unlink()
    hook = '{"attn_implementation": "absent-kernel", "auto_map": {"AutoModel": "own.Model"},'
    desk.edit("reranker/encoder/config.json", lambda text: text.replace("{", hook, 1))
    desk.write("reranker/encoder/own.py", ["open('out', 'w').write('ran')"])
    assert desk.result("drnmt-apply") == clean
    assert desk.result("mbr-systems", "--utility", "embedding:reranker/encoder").count("\n") == 3
    desk.write("reranker/encoder/modules.json", ['[{"type": "Pooling", "path": "../../encoder"}]'])
    desk.stops("mbr --nbest x.nbest --utility embedding:reranker/encoder", "leaves the model")


@pytest.mark.parametrize("name", ["phrases0.bin", "reordering0.bin", "lm0.bin"])
def test_a_compiled_file_that_is_cut_short(desk, name):
    file = Path("model/smt", name)
    file.write_bytes(file.read_bytes()[:-16])
    desk.stops("translate", name, "is damaged")
