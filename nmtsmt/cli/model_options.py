"""The options that ``translate`` and ``serve`` share."""

from typing import Annotated

from nmtsmt.cli import options as opt

# With several models, serve takes a pair before these values.
SYSTEM = "smt, nmt, combined... Default: the best on dev."
GLOSSARY = "Terms, and the translations they must get."
MEMORY = "Known translations, which are used again."
COMMAND = "How to run an outside system of the model."

Protect = Annotated[
    list[str] | None, opt.value("PATTERN", "A regular expression for more text to keep.")
]
NoChecks = Annotated[bool, opt.flag("--no-checks", "Let a candidate win even if it fails a check.")]
