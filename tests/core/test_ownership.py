import json
import os
import shutil
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt import InputError
from nmtsmt.core.listing import check_files, read_listing
from nmtsmt.core.ownership import FolderClaim

OLD = {"a": "old a", "same": "same", "deep/er/b": "old b"}
NEW = {"a": "new a", "same": "same", "other/c": "new c"}


def write(folder, files, **options):
    with FolderClaim(folder, "model", files, **options).draft() as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text)


def content(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".tmp-" not in str(path))
    found = {str(path.relative_to(folder)): path.read_text() for path in files}
    return {name: text for name, text in found.items() if name != "model.files.json"}


def test_stale_files_go_with_their_folders_and_unchanged_ones_are_not_touched(tmp_path):
    write(tmp_path, OLD)
    inode = (tmp_path / "same").stat().st_ino
    write(tmp_path, NEW)
    assert content(tmp_path) == NEW and not (tmp_path / "deep").exists()
    assert (tmp_path / "same").stat().st_ino == inode


def test_an_edit_is_seen_though_size_and_time_are_the_same(tmp_path):
    write(tmp_path, OLD)
    stat = (tmp_path / "a").stat()
    (tmp_path / "a").write_text("odd a")
    os.utime(tmp_path / "a", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    with pytest.raises(InputError, match=r"a: .*has changed"):
        write(tmp_path, NEW)


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    claim = FolderClaim(tmp_path, "model", ["a"])
    with pytest.raises(InputError, match="in the way"), claim.draft() as draft:
        (draft / "a").write_text("ours")
        (tmp_path / "a").write_text("mine")
    assert content(tmp_path) == {"a": "mine"}


def test_failed_work_leaves_no_new_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), FolderClaim(tmp_path / "a/b", "model", []).draft():
        raise KeyboardInterrupt
    assert not any(tmp_path.iterdir())


def test_a_failure_or_a_kill_at_any_move_loses_nothing(tmp_path, monkeypatch):
    move = shutil.move
    for moment in count():
        folder, killed, moves = tmp_path / str(moment), tmp_path / f"killed{moment}", count()
        write(folder, OLD)

        def failing(source, destination, moment=moment, moves=moves, copy=(folder, killed)):
            if next(moves) == moment:
                shutil.copytree(*copy)
                raise OSError("no space")
            return move(source, destination)

        with monkeypatch.context() as patch:
            patch.setattr(shutil, "move", failing)
            try:
                write(folder, NEW)
                break
            except OSError:
                pass
        assert content(folder) == OLD
        check_files(folder)
        assert not {"old", "new"} <= {text[:3] for text in content(killed).values()}
        with pytest.raises(InputError, match="has not finished"):
            check_files(killed)
        write(killed, NEW)
        assert content(killed) == NEW
        check_files(killed)
    assert moment == 4


@pytest.mark.parametrize("name", ["../victim", "/victim", "a/../../victim", "", "a//b", "x" * 300])
def test_a_list_cannot_name_a_file_outside_its_folder(tmp_path, name):
    write(tmp_path, {"a": "text"})
    path = tmp_path / "model.files.json"
    listing = json.loads(path.read_text())
    path.write_text(json.dumps(listing | {"files": {name: listing["files"]["a"]}}))
    with pytest.raises(InputError, match="is not a list of files"):
        read_listing(path)


NAMES = st.sampled_from(["a", "b", "d/a", "d/e/f"])
ACTIONS = st.one_of(
    st.tuples(st.just("write"), st.sets(NAMES, min_size=1)),
    st.tuples(st.sampled_from(["edit", "delete"]), NAMES),
)


@given(st.lists(ACTIONS, max_size=10))
def test_whatever_happens_the_user_s_files_stay(tmp_path_factory, actions):
    folder, mine, ours = tmp_path_factory.mktemp("folder"), {}, {}
    for time, (action, what) in enumerate(actions):
        if action == "edit":
            (folder / what).parent.mkdir(parents=True, exist_ok=True)
            (folder / what).write_text(mine.setdefault(what, f"mine {time}"))
        elif action == "delete":
            (folder / what).unlink(missing_ok=True)
            mine.pop(what, None), ours.pop(what, None)
        elif what & mine.keys():
            with pytest.raises(InputError):
                write(folder, dict.fromkeys(what, "never"))
        else:
            write(folder, ours := dict.fromkeys(what, f"ours {time}"))
        assert content(folder) == ours | mine
