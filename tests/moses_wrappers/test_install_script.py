"""tools/install_moses.sh. Every download goes to a server that the test starts."""

import hashlib
import os
import shutil
import subprocess
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from nmtsmt.moses_wrappers.installation import find_moses

SCRIPT = Path(__file__).parents[2] / "tools" / "install_moses.sh"
pytestmark = pytest.mark.skipif(not shutil.which("perl"), reason="Moses' scripts need perl")


@pytest.fixture
def install(tmp_path):
    """Runs the script in tmp_path, whose file release.tgz is what it would download."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/release.tgz"

    def run(*arguments):
        return subprocess.run(
            [SCRIPT, *arguments],
            env={**os.environ, "MOSES_RELEASE_URL": url, "no_proxy": "127.0.0.1"},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    yield run
    server.shutdown()
    server.server_close()


@pytest.fixture
def fake(fake_moses):
    """Has every piece, and translates as the trial expects."""
    home = fake_moses({"bin/moses": "echo 'the cat sees a cat '"}).home
    for name in ("bin/symal", "scripts/training/giza2bal.pl", "training-tools/merge_alignment.py"):
        shutil.copy(home / "bin/score", home / name)
    return home


def pack(home, folder):
    with tarfile.open(folder / "release.tgz", "w:gz", compresslevel=1, dereference=True) as archive:
        for name in ("bin", "scripts/training", "scripts/generic"):
            archive.add(home / name, f"release/moses/{name}")
        archive.add(home / "training-tools", "release/training-tools/mgiza")
    return hashlib.sha256((folder / "release.tgz").read_bytes()).hexdigest()


def assert_fails(result, cause, folder):
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Development.GetStarted" in result.stderr and "smt.engine=builtin" in result.stderr
    assert not (folder / "out").exists() and not list(folder.glob(".moses-*"))


def test_the_real_programs_are_downloaded_and_proved(install, moses, all_programs, tmp_path):
    result = install("--prefix", "my $moses", "--sha256", pack(moses.home, tmp_path))
    assert result.returncode == 0, result.stderr
    assert find_moses(home=tmp_path / "my $moses").build == moses.build


def test_a_download_prints_its_digest_and_an_install_can_be_replaced(install, fake, tmp_path):
    digest = pack(fake, tmp_path)
    result = install("--prefix", "out")
    assert result.returncode == 0, result.stderr
    assert digest in result.stdout and f"export MOSES_HOME={tmp_path}/out" in result.stdout
    assert not find_moses(home=tmp_path / "out").missing()
    (tmp_path / "out/old").touch()
    (fake / "bin/moses").write_text("#!/bin/sh\nexit 1\n")
    assert install("--prefix", "out", "--from", "fake").returncode == 1
    assert (tmp_path / "out/old").exists()
    assert install("--prefix=out/", "--archive=release.tgz", "--sha256", digest).returncode == 0
    assert not (tmp_path / "out/old").exists()


def test_bad_archives(install, fake, tmp_path):
    assert_fails(install("--prefix", "out"), "cannot be downloaded", tmp_path)
    assert_fails(install("--prefix", "out", "--archive", "none"), "cannot be read", tmp_path)
    digest = pack(fake, tmp_path)
    assert_fails(install("--prefix", "out", "--sha256", "0" * 64), digest, tmp_path)
    os.truncate(tmp_path / "release.tgz", 200)
    assert_fails(install("--prefix", "out"), "not a whole tar file", tmp_path)


@pytest.mark.parametrize(
    ("name", "script", "cause"),
    [
        ("training-tools/mkcls", None, "missing: training-tools/mkcls"),
        ("bin/kbmira", "echo libboost.so >&2; exit 127", "bin/kbmira cannot start"),
        ("bin/moses", "echo el gato", "as 'el gato'"),
    ],
)
def test_a_broken_piece_is_named(install, fake, tmp_path, name, script, cause):
    if script:
        (fake / name).write_text(f"#!/bin/sh\n{script}\n")
    else:
        (fake / name).unlink()
    assert_fails(install("--prefix", "out", "--from", fake), cause, tmp_path)


def test_mistakes_leave_a_users_folder_alone(install, fake):
    for arguments in ([], ["--prefix"], ["--prefix", "a", "--from", "b", "--archive", "c"]):
        assert install(*arguments).returncode == 2
    result = install("--prefix", fake, "--from", fake)
    assert result.returncode == 2 and "did not install" in result.stderr
    assert (fake / "bin/moses").exists()
