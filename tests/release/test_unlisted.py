"""Folders that 0.1.0 stored have no list of their files."""

import shutil
import tarfile
from pathlib import Path

import pytest

from nmtsmt import InputError
from nmtsmt.core.ownership import FolderClaim

for package in ("faiss", "gensim", "transformers"):
    pytest.importorskip(package, reason='needs pip install ".[usmt,wmt23]"')

MINE = "my own notes\n"
OUTPUTS = "--systems smt=wmt19/outputs/smt.dev.txt nmt=data/dev.es --source data/dev.es"
REWRITERS = {
    "data": "corpus import pairs.tsv --lang es-pt --out data --dev 10 --test 4",
    "mapping": "usmt map --source words.vec --target words.vec --out mapping --init identical",
    "store": "knn build --model wmt19/model/nmt/l2r1 --source data/dev.es --target data/dev.pt "
    "--out store",
    "combiner": f"combine fit {OUTPUTS} --ref data/dev.pt --lang es-pt --out combiner --no-report",
}


@pytest.fixture(autouse=True)
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("stored") / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")


@pytest.mark.parametrize("folder", REWRITERS)
def test_our_files_are_replaced_and_others_stay(call, folder):
    for name in ("notes.txt", "report.html"):
        Path(folder, name).write_text(MINE)
    result = call(*REWRITERS[folder].split())
    assert result.returncode == 0, result.stderr
    assert Path(folder, "notes.txt").read_text() == Path(folder, "report.html").read_text() == MINE


@pytest.mark.parametrize("name", ["data/test.es", "mapping/source.vec", "store/keys.faiss"])
def test_a_file_that_was_replaced_since_stops_the_command(call, name):
    Path(name).write_text(MINE)
    result = call(*REWRITERS[name.partition("/")[0]].split())
    assert result.returncode == 2 and name in result.stderr and Path(name).read_text() == MINE


@pytest.mark.parametrize("work", ["wmt19", "usmt", "wmt23"])
def test_a_work_folder_s_results_are_known_with_or_without_its_cache(call, work):
    mine = [Path(work, "model/README.md"), Path(work, "outputs/mine.test.txt")]
    for path in mine:
        path.write_text(MINE)
    result = call("run", f"{work}.yaml", "--work", work, "--dry-run")
    assert result.returncode == 0, result.stderr
    FolderClaim(work, "run", [], languages="es-pt").publish({})
    tops = ("*model", "outputs", "sets", "nbest")
    assert sorted(path for top in tops for path in Path(work).glob(f"{top}/*")) == mine


@pytest.mark.parametrize("work", ["wmt19", "wmt23"])
def test_edited_weights_and_other_languages_stop_a_run(call, work):
    with pytest.raises(InputError, match="for es-pt, not pt-es"):
        FolderClaim(work, "run", [], languages="pt-es")
    with Path(work, "model/weights.txt").open("a") as weights:
        weights.write("# mine\n")
    result = call("run", f"{work}.yaml", "--work", work)
    assert result.returncode == 2 and "model/weights.txt" in result.stderr


@pytest.mark.parametrize("command", ["translate --model wmt19/model", "nmt generate --model alone"])
@pytest.mark.parametrize("fault", ["is missing", "is damaged"])
def test_lost_or_cut_bpe_codes_are_noticed(call, command, fault):
    codes = Path("wmt19/model/nmt/l2r1/bpe.codes")
    if fault == "is missing":
        codes.unlink()
    else:
        codes.write_text("".join(codes.read_text().splitlines(keepends=True)[:20]))
    shutil.copytree(codes.parent, "alone")
    result = call(*command.split(), stdin="El gato rojo.\n")
    assert result.returncode == 2 and f"bpe.codes: {fault}" in result.stderr
