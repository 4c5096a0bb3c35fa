"""Every command, on a set of clean files that each test spoils in one way.

A test that takes ``command`` runs for each command. The fixtures at the end narrow that down.
"""

import gzip
import shutil
from functools import cache
from pathlib import Path

import pytest

from .clean_files import ON_DEMAND, TEXTS, write_files

OUTPUTS = "--systems a.txt b.txt c.txt"
COMMANDS = {
    "translate": "translate --model model < src",
    "smt-decode": "smt decode --ini smt/moses.ini < src",
    "nmt-generate": "nmt generate --model model/nmt --beam 2 < src",
    "lm-train": "lm train --text ref --order 2 --out out",
    "smt-train": "smt train --source src --target ref --alignment links --lm lm.arpa --out out",
    "merge": "merge --nbest x.nbest",
    "score": "score --nbest x.nbest --source src --model model",
    "tune": "tune --nbest x.nbest --ref ref --optimizer pro --out out",
    "rerank": "rerank --nbest x.nbest --weights weights",
    "mbr-nbest": "mbr --nbest x.nbest --source src",
    "mbr-systems": f"mbr {OUTPUTS} --source src",
    "mbr-flat": "mbr --candidates flat --per-source 3 --source src",
    "combine-fit": f"combine fit {OUTPUTS} --source src --ref ref --lang es-pt --out out",
    "combine-apply": f"combine apply {OUTPUTS} --source src --model combiner",
    "evaluate": f"evaluate {OUTPUTS} --ref ref --source src --lang es-pt --trials 9 --json",
    "ablate": "ablate --dev-nbest x.nbest --dev-ref ref --test-nbest x.nbest --test-ref ref "
    "--lang es-pt --seeds 1 --optimizer pro --threads 1 --format csv",
    "usmt-map": "usmt map --source es.vec --target pt.vec --threads 1 --out out",
    "knn-build": "knn build --model model/nmt --source src --target ref --out out",
    "knn-tune": "knn tune --model model/nmt --store store --source src --target ref",
    "knn-generate": "knn generate --model model/nmt --store store --beam 2 < src",
    "drnmt-train": "drnmt train --nbest x.nbest --source src --ref ref --dev-nbest x.nbest "
    "--dev-source src --dev-ref ref --lang es-pt --encoder encoder --epochs 1 --out out",
    "drnmt-apply": "drnmt apply --nbest x.nbest --source src --model reranker",
    "corpus-import": "corpus import pairs.tsv --lang es-pt --out out",
}


def texts_of(command):
    return [word for word in dict.fromkeys(COMMANDS[command].split()) if word in TEXTS]


@pytest.fixture(scope="session")
def clean_files(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("clean"))
    return folder


@cache
def write_once(write, folder):
    write(folder)


class Desk:
    """A copy of the clean files, in the current folder."""

    def __init__(self, call, clean_files, clean_results):
        self.call, self._clean_files, self._clean_results = call, clean_files, clean_results
        shutil.copytree(clean_files, ".", dirs_exist_ok=True)

    texts_of = staticmethod(texts_of)

    def lines(self, name):
        return Path(name).read_bytes().decode().split("\n")[:-1]

    def write(self, name, lines):
        Path(name).write_bytes("".join(f"{line}\n" for line in lines).encode())

    def edit(self, names, change):
        """Apply ``change`` to the text of each file. It may return bytes."""
        for name in [names] if isinstance(names, str) else names:
            text = change(Path(name).read_bytes().decode())
            Path(name).write_bytes(text.encode() if isinstance(text, str) else text)

    def run(self, command, *options):
        """A command by name, or spelt out. The result's ``made`` is all that it wrote."""
        words, _, stdin = COMMANDS.get(command, command).partition(" < ")
        if write := ON_DEMAND.get(words.split()[0]):
            write_once(write, self._clean_files)
            for made in self._clean_files.iterdir():
                if made.is_dir() and not Path(made.name).exists():
                    shutil.copytree(made, made.name)
        result = self.call(*words.split(), *options, stdin=stdin and Path(stdin).read_bytes())
        out, result.made = Path("out"), result.stdout
        for file in sorted(filter(Path.is_file, [out, *out.rglob("*")])):
            content = b"" if file.name.endswith(".files.json") else file.read_bytes()
            result.made += (gzip.decompress(content) if file.suffix == ".gz" else content).decode(
                errors="backslashreplace"
            )
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        assert not list(Path().glob(".tmp-*"))
        return result

    def result(self, command, *options):
        result = self.run(command, *options)
        assert result.returncode == 0, result.stderr
        return result.made

    def output(self, command, *options):
        return self.result(command, *options).split("\n")[:-1]

    def clean_result(self, command):
        """Ask for this before spoiling the files."""
        if command not in self._clean_results:
            self._clean_results[command] = self.result(command)
        return self._clean_results[command]

    def stops(self, command, *phrases, status=2):
        """The command fails, writes nothing, and gives one message with all of the phrases."""
        result = self.run(command)
        assert (result.returncode, result.made) == (status, ""), result.stderr
        _, message = result.stderr.split("error: ")
        assert [phrase for phrase in phrases if phrase not in message] == [], message


@pytest.fixture(scope="session")
def clean_results():
    return {}


@pytest.fixture
def desk(call, clean_files, clean_results):
    return Desk(call, clean_files, clean_results)


def each(names):
    return pytest.fixture(params=list(names))(lambda request: request.param)


command = each(COMMANDS)
translator = each(name for name, words in COMMANDS.items() if " < " in words)
trainer = each(name for name, words in COMMANDS.items() if " --out " in words)
list_reader = each(name for name in COMMANDS if "x.nbest" in texts_of(name))
output_reader = each(name for name in COMMANDS if "a.txt" in texts_of(name))
pairing_command = each(name for name in COMMANDS if len(texts_of(name)) > 1 and name != "usmt-map")
