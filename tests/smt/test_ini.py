from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import LANGUAGE_MODEL, default_ini, read_ini, write_ini
from nmtsmt.smt.search_settings import MAX_HYPOTHESES, SearchSettings


@given(
    lms=st.integers(0, 3),
    scores=st.integers(1, 6),
    kind=st.sampled_from(["wbe-msd-bidirectional-fe-allff", "hier-mslr-backward-fe", None]),
    limit=st.integers(-1, 9),
    weight=st.floats(-1e6, 1e6),
)
def test_round_trip(tmp_path, lms, scores, kind, limit, weight):
    ini = default_ini(
        tmp_path / "pt",
        kind and tmp_path / "rt",
        [tmp_path / f"lm{number}" for number in range(lms)],
        4,
        distortion_limit=limit,
        scores=scores,
        reordering_type=kind,
    ).with_weights({"Distortion0": [weight]})
    ini = replace(ini, search={"stack": 50})
    write_ini(tmp_path / "moses.ini", ini)
    assert read_ini(tmp_path / "moses.ini") == ini
    assert str(tmp_path) not in (tmp_path / "moses.ini").read_text()


@given(data=st.data())
def test_any_edit_is_read_or_refused_plainly(toy_model, data):
    text = toy_model.read_text()
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text("=[]\n -.09eT#", max_size=3))
    edited = toy_model.with_name("edited.ini")
    edited.write_text(text[:start] + patch + text[start + data.draw(st.integers(0, 9)) :])
    try:
        ini = read_ini(edited)
    except InputError as error:
        assert "edited.ini" in str(error)
    else:
        assert all(len(ini.weights[feature.name]) == feature.width for feature in ini.features)


def test_golden_file_equals_the_default(shared):
    folder = shared / "golden" / "moses"
    tables = folder / "phrase-table.gz", folder / "reordering-table.gz"
    assert read_ini(folder / "moses.ini") == default_ini(*tables, [folder / "lm.arpa"], 4)


def test_paths_are_relative_to_the_file(toy_model):
    assert read_ini(toy_model).of_kind(LANGUAGE_MODEL)[0].path == toy_model.parent / "lm.arpa"


def test_bom_crlf_and_comments(toy_model):
    clean = read_ini(toy_model)
    text = "\ufeff# a comment\n" + toy_model.read_text() + "[threads]\nall\n"
    toy_model.write_bytes(text.replace("\n", "\r\n").encode())
    assert read_ini(toy_model) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Distortion name", "NeuralLM name", r"line \d+: the feature NeuralLM"),
        ("Distortion name", "OpSequenceModel path=x num-features=2 name", "num-features=2"),
        ("[mapping]", "[n-best-list]\nfile\n9\n[mapping]", r"section \[n-best-list\]"),
        ("[mapping]", "[osg]\nfile\n[mapping]", r"section \[osg\]"),
        ("[mapping]", "[xi]\nall\n[mapping]", r"line 5: \[xml-input\] cannot be 'all'"),
        ("[mapping]", "[inputtype]\n2\n[mapping]", "line 5: lattice or tree input"),
        ("-fe-allff", "-f-allff", "mslr-bidirectional-f-allff' is not supported"),
        (" factor=0", " factor=1", "factor=1 is not supported"),
        (" factor=0", " oov-feature=1", "oov-feature=1 is not supported"),
        ("[mapping]", "[mbr]\n[mapping]", r"line 4: the section \[mbr\] .* default of 0"),
        ("[mapping]", "[cbd]\n5\n[mapping]", "either engine"),
        ("0 T 0", "0 G 0", "mapping '0 G 0'"),
        ("0 T 0", "0 T 1", "table from 0 to 0"),
        ("LM0= 0.5", "LM0= nan", "LM0 needs finite numbers"),
        ("LM0= 0.5", "LM0= 1e38", "LM0 needs finite numbers within"),
        ("LM0= 0.5", "LM0= 0.5 1", "LM0 needs 1 weights, and has 2"),
        ("LM0= 0.5", "", "no line for LM0"),
        ("LM0= 0.5", "LM0= 0.5\nLM1= 1", "LM1 has weights but is not in"),
    ],
)
def test_what_is_not_supported_is_named(toy_model, old, new, message):
    toy_model.write_text(toy_model.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_ini(toy_model)


def test_weights_for_an_absent_feature(toy_model):
    with pytest.raises(InputError, match="LM7"):
        read_ini(toy_model).with_weights({"LM7": [1]})


def test_a_path_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="holds a space"):
        write_ini(tmp_path / "moses.ini", default_ini(tmp_path / "my table", None, [], 0))


def test_search_sections(toy_model):
    ini = replace(read_ini(toy_model), search={"search-algorithm": 1.0, "stack": 9.0})
    assert SearchSettings.from_ini(ini) == SearchSettings(cube_pruning=1000, stack_size=9)
    for search in ({"stack": -1.0}, {"search-algorithm": 3.0}):
        with pytest.raises(InputError):
            SearchSettings.from_ini(replace(ini, search=search))


def test_short_sections_replace_long_ones(toy_model):
    flags = "[cbp]\n50\n[dl]\n8\n[s]\n0\n[b]\n0.01\n[th]\n4\n[v]\n0\n[xi]\ninclusive\n"
    toy_model.write_text(toy_model.read_text().replace("[weight]", f"[stack]\n7\n{flags}[weight]"))
    ini = read_ini(toy_model)
    assert (ini.distortion_limit, ini.xml_input) == (8, "inclusive")
    assert ini.search == {"stack": 0, "beam-threshold": 0.01, "cube-pruning-pop-limit": 50}
    assert SearchSettings.from_ini(ini).stack_size == MAX_HYPOTHESES
    assert Decoder(ini).decode(["la casa verde"]).texts == ["a casa verde"]
    write_ini(toy_model, ini)
    assert read_ini(toy_model) == ini


@pytest.mark.parametrize(("arguments", "width"), [("load=lazy", 5), ("support-features=no", 1)])
def test_operation_sequence_models(toy_model, arguments, width):
    added = f"[feature]\nOpSequenceModel path=ops {arguments}\n[weight]\nOpSequenceModel0="
    toy_model.write_text(toy_model.read_text() + added + " 0.1" * width)
    ini = read_ini(toy_model)
    assert (ini.features[-1].width, ini.features[-1].file.name) == (width, "ops")
    write_ini(toy_model, ini)
    assert read_ini(toy_model) == ini


def test_compact_tables_are_left_to_moses(toy_model, tmp_path):
    toy_model.with_name("reordering.minlexr").write_bytes(b"\0")
    assert not any(feature.compact for feature in read_ini(toy_model).features)
    toy_model.with_name("reordering").unlink()
    text = toy_model.read_text().replace("DictionaryMemory", "DictionaryCompact")
    toy_model.write_text(text)
    ini = read_ini(toy_model)
    names = [feature.file.name for feature in ini.features if feature.compact]
    assert names == ["phrases.minphr", "reordering.minlexr"]
    write_ini(toy_model, ini)
    assert toy_model.read_text() == text
    for use in (Decoder.load, lambda path: compile_model(path, tmp_path / "out")):
        with pytest.raises(InputError, match=r"phrases.minphr: .*smt.engine=moses"):
            use(toy_model)


def test_settings_at_moses_defaults_change_nothing(toy_model):
    clean, text = read_ini(toy_model), toy_model.read_text()
    text += "[cube-pruning-diversity]\n0\n[mbr]\nFalse\n[edt]\n0.0\n[n-best-factor]\n20\n"
    toy_model.write_text(text.replace(" factor=0", " oov-feature=0 factor=0"))
    assert read_ini(toy_model) == clean
