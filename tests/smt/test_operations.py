from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtsmt.core.output import write_lines
from nmtsmt.smt.phrases.operations import LinkedPair, operation_sequences, operations


def sequences(folder, *rows):
    files = [folder / name for name in ("source", "target", "links")]
    for file, lines in zip(files, zip(*rows, strict=True), strict=True):
        write_lines(file, lines)
    return list(operation_sequences(*files))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            ("er hat ein Buch gelesen", "he read a book", "0-0 1-1 4-1 2-2 3-3"),
            "_TRANS_he_TO_er _TRANS_read_TO_hat^_^gelesen _INS_GAP_ _CONT_CEPT_ _JMP_BCK_1 "
            "_TRANS_a_TO_ein _TRANS_book_TO_Buch",
        ),
        (
            ("x a y b", "P A Q A2 B", "1-1 1-3 3-4"),
            "_INS_x _DEL_P _TRANS_A^_^A2_TO_a _INS_y _DEL_Q _TRANS_B_TO_b",
        ),
        (
            ("a b c d e", "B D A E C", "1-0 3-1 0-2 4-3 2-4"),
            "_INS_GAP_ _TRANS_B_TO_b _INS_GAP_ _TRANS_D_TO_d _JMP_BCK_2 _TRANS_A_TO_a _JMP_FWD_ "
            "_TRANS_E_TO_e _JMP_BCK_1 _TRANS_C_TO_c",
        ),
        (
            ("a b c d", "D A C B", "3-0 0-1 2-2 1-3"),
            "_INS_GAP_ _TRANS_D_TO_d _JMP_BCK_1 _TRANS_A_TO_a _INS_GAP_ _JMP_FWD_ _JMP_BCK_1 "
            "_INS_GAP_ _TRANS_C_TO_c _JMP_BCK_1 _TRANS_B_TO_b",
        ),
    ],
)
def test_worked_examples(tmp_path, row, expected):
    assert sequences(tmp_path, row) == [expected]


def test_a_word_that_is_copied_once_stands_for_unknown_words(tmp_path):
    rows = [("Ana 7 Rio", "Ana 7 Rio", "0-0 1-1 2-2"), ("7 Ana", "7", "0-0"), ("a", "b", "")]
    assert sequences(tmp_path, *rows, ("San José", "José", "0-0 1-0  1-0")) == [
        "_TRANS_SLF_ _TRANS_7_TO_7 _TRANS_SLF_",
        "_TRANS_7_TO_7 _INS_Ana",
        "_TRANS_José_TO_San^_^José _CONT_CEPT_",
    ]


def perform(sequence):
    """Carry out operations as the paper defines them: the source, and the units that were made."""
    tape, at, units, waiting = [], 0, [], []
    for operation in sequence:
        written = []
        if operation == "_INS_GAP_":
            written = [None]
        elif operation == "_JMP_FWD_":
            at = len(tape)
        elif operation.startswith("_JMP_BCK_"):
            at = [i for i, word in enumerate(tape) if word is None][-int(operation[9:])]
            del tape[at]
        elif operation == "_CONT_CEPT_":
            written = [waiting.pop(0)]
        elif operation.startswith("_INS_"):
            written = [operation[5:]]
        elif operation.startswith("_DEL_"):
            units.append(([], [operation[5:]]))
        else:
            assert not waiting
            target, source = (side.split("^_^") for side in operation[7:].split("_TO_"))
            units.append((source, target))
            written, waiting = source[:1], source[1:]
        tape[at:at] = written
        at += len(written)
    return tape, units


@settings(max_examples=200)
@given(st.sets(st.sampled_from(list(product(range(8), range(8)))), max_size=9))
def test_carrying_out_the_operations_gives_the_pair_back(links):
    source, target = list("abcdefgh"), list("ABCDEFGH")
    units = []
    for first in range(8):
        made = {first}
        for _ in range(8):
            given = {i for i, j in links if j in made}
            made |= {j for i, j in links if i in given}
        if first == min(made):
            units.append(([source[i] for i in sorted(given)], [target[j] for j in sorted(made)]))
    assert perform(operations(LinkedPair(source, target, links))) == (source, units)
