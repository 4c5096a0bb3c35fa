import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.weights import Weights, read_weights, write_weights

rows = st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4)


@given(st.dictionaries(st.sampled_from(["LM0", "smt.total", "first:né", "d"]), rows))
def test_writing_and_reading_changes_nothing(tmp_path, table):
    write_weights(tmp_path / "w", Weights(table))
    assert {name: row.tolist() for name, row in read_weights(tmp_path / "w").items()} == table


def test_vectors_follow_the_features():
    weights = Weights.from_vector({"A": 2, "B": 1}, [1, 2, 3])
    assert weights.vector({"B": 1, "A": 2}).tolist() == [3, 1, 2]
    with pytest.raises(InputError, match="feature LM0"):
        weights.vector({"LM0": 1})
    with pytest.raises(InputError, match="A has 3 values and 2 weights"):
        weights.vector({"A": 3})


def test_an_ini_file_gives_its_weight_section(tmp_path):
    (tmp_path / "ini").write_text("[feature]\nKENLM name=LM0\n[weight]\n# note\nLM0= 0.5\nd: 1 2\n")
    assert read_weights(tmp_path / "ini") == Weights({"LM0": 0.5, "d": [1, 2]})


@pytest.mark.parametrize(
    ("line", "message"),
    [("B= nan", "feature B"), ("B=", "not a feature"), ("A= 2", "twice"), ("1 2", "not a feature")],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "w").write_text(f"A= 1\n{line}\n")
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_weights(tmp_path / "w")


def test_init_opt_is_named_by_the_features(tmp_path):
    path = tmp_path / "init.opt"
    path.write_text("1 2 3\n0 0 0\n1 1 1\n")
    assert read_weights(path, {"d": 2, "w": 1}) == Weights({"d": [1, 2], "w": 3})
    with pytest.raises(InputError, match="3 weights for 2"):
        read_weights(path, {"d": 2})
    path.write_text("1 2 3\n0 0\n")
    with pytest.raises(InputError, match="three equally long lines"):
        read_weights(path, {"d": 3})


def test_published_init_opt(shared):
    found = read_weights(shared / "data/formats/moses/mert-example/init.opt", {"all": 15})
    assert found["all"].tolist() == [1] * 8 + [0.3, 0.2, 0.3, 0.2, 0, 0, 1]
