"""The untranslated entries of a gettext catalogue or template."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import same_language
from nmtsmt.core.lines import user_encoding
from nmtsmt.core.splicing import Edit, Original
from nmtsmt.text.corpus.formats import format_of
from nmtsmt.text.corpus.po import implied_language
from nmtsmt.text.corpus.po_entries import CORRECT_IT, Entry, parse_catalogue
from nmtsmt.text.corpus.po_messages import Key, forms_by_number, is_rule
from nmtsmt.text.localisation.directives import Formats
from nmtsmt.text.localisation.gaps import Gap, Left, Parts, Survey, Text, note, written
from nmtsmt.text.localisation.languages import Languages, spelled
from nmtsmt.text.localisation.plurals import plural_forms
from nmtsmt.text.localisation.po_lines import PoLines, string_lines

# GNOME and KDE ask here for the translators' names, and GTK for a language's settings.
_NO_TEXT = re.compile(r"translator[-_]credits|(?:default|calendar):\S+")
_NO_TEXT_CONTEXTS = ("NAME OF TRANSLATORS", "EMAIL OF TRANSLATORS")
_FORM_COUNT = re.compile(r"\bnplurals=\s*([1-9][0-9]?)\b")


class PoDocument:
    """``out`` is where the result goes, whose path may name the language."""

    def __init__(self, content: bytes, path: Path, out: Path, languages: Languages) -> None:
        self._path, self._entries = path, parse_catalogue(content, path)
        self._is_ascii = content.isascii()
        charset = self._entries.charset or ("UTF-8" if self._is_ascii else user_encoding().upper())
        if "a".encode(charset) != b"a":
            cause = f"gettext cannot read a catalogue in {charset}"
            raise InputError(cause, path=path, remedy="Save it as UTF-8.")
        self._original = Original(content, charset, path)
        self._lines = PoLines(self._original)
        self._fields: dict[str, str] = {}
        self._is_template = self._told_as_template(out, languages)
        self._language = self._settled_language(out, languages)
        self.survey = Survey()
        for entry in self._entries.messages:
            if not entry.obsolete and entry.text("msgid"):
                self._examine(entry)

    def _told_as_template(self, out: Path, languages: Languages) -> bool:
        """So is an empty catalogue of the source language, as Django has, unless it is replaced."""
        declared = self._entries.field("Language") or ""
        if any(any(entry.translations.values()) for entry in self._entries.messages):
            return False
        if format_of(self._path) == ".pot":
            return not (declared and same_language(declared, languages.target))
        is_source = bool(declared) and same_language(declared, languages.source)
        is_copied = out.resolve() != self._path.resolve()
        return is_source and is_copied and not same_language(declared, languages.target)

    def _settled_language(self, out: Path, languages: Languages) -> str:
        field = self._entries.field("Language")
        declared = "" if self._is_template else field
        target = spelled(languages.target, "_") if languages.target else ""
        language = declared or implied_language(out, (languages.source, target), alone=True)
        pair = self._entries.field("X-Source-Language") or "", language
        pair = pair[0] if pair[0] != "C" else "", pair[1]
        if not languages.suit(pair):
            raise languages.refusal(pair, self._path, self._entries.line_of("Language"))
        if language and not declared and (field is not None or self._needs_header):
            self._fields["Language"] = language
        return language

    @property
    def _needs_header(self) -> bool:
        return self._is_template or not self._entries.header

    @cached_property
    def _plurals(self) -> tuple[int, list[int]]:
        """How many forms there are, and which one each number takes."""
        rule, line = (
            self._entries.field("Plural-Forms") or "",
            self._entries.line_of("Plural-Forms"),
        )
        if own := self._own_rule:
            rule = self._fields["Plural-Forms"] = own
        elif not is_rule(rule):
            raise InputError(
                f"it has plurals, and the rule for {self._language or 'its language'} is not known",
                path=self._path,
                line=line,
                remedy="Give it a Plural-Forms header, as msginit does.",
            )
        forms, count = forms_by_number(rule, self._path, line), _FORM_COUNT.search(rule)
        if not count or not 0 <= min(forms) <= max(forms) < int(count[1]):
            cause = "the nplurals of its Plural-Forms header does not fit the rule"
            raise InputError(cause, path=self._path, line=line, remedy=CORRECT_IT)
        return int(count[1]), forms

    @property
    def _own_rule(self) -> str | None:
        """The language's rule, unless the file has one. A template's is not for this language."""
        has_rule = is_rule(self._entries.field("Plural-Forms") or "") and not self._is_template
        return None if has_rule else plural_forms(self._language)

    def _examine(self, entry: Entry) -> None:
        present, formats = entry.translations, Formats(entry.flags)
        is_short = entry.is_plural and len(present) < self._declared_count
        if all(present.values()) and not is_short:
            return
        if _NO_TEXT.fullmatch(entry.text("msgid")) or entry.context in _NO_TEXT_CONTEXTS:
            self.survey.left.append(Left(entry.line, "that only a translator can answer"))
            return
        sources = self._sources(entry, formats) if entry.is_plural else {"msgstr": entry.original}
        if not (empty := {name: text for name, text in sources.items() if not present.get(name)}):
            return
        if any(text for name, text in present.items() if name not in sources):
            self.survey.left.append(Left(entry.line, "with more forms than Plural-Forms has"))
            return
        texts = []
        for name, text in empty.items():
            is_plural = entry.is_plural and name != f"msgstr[{self._plurals[1][1]}]"
            context = Key(entry.context, text, is_plural).setting
            fault = partial(self._fault, entry, formats, text)
            texts.append(Text(formats.parts(text), fault, readable=True, context=context))
        fill = partial(self._fill, entry, formats, empty, list(sources))
        self.survey.gaps.append(Gap(entry.line, texts, fill))

    @cached_property
    def _declared_count(self) -> int:
        found = _FORM_COUNT.search(self._entries.field("Plural-Forms") or "")
        return int(found[1]) if found else 0

    def _sources(self, entry: Entry, formats: Formats) -> dict[str, str]:
        """The form for 1 takes the singular, unless it is for more numbers than that can show."""
        count, forms = self._plurals
        singular, plural = entry.original, entry.text("msgid_plural")
        sources = [plural] * count
        is_for_one = forms.count(forms[1]) == 1 and formats.may_stand_for(singular, plural)
        if count > 1 and (is_for_one or formats.shows_all(singular, plural)):
            sources[forms[1]] = singular
        return {f"msgstr[{number}]": source for number, source in enumerate(sources)}

    def _fault(self, entry: Entry, formats: Formats, source: str, parts: Parts) -> str | None:
        text = formats.quoted(written(parts), source)
        ids = [entry.text(name) for name in ("msgid", "msgid_plural") if name in entry.strings]
        if len({(own.startswith("\n"), own.endswith("\n")) for own in (*ids, text)}) > 1:
            return "whose strings differ in a line feed at the start or end"
        if not formats.agree(source if source in ids else ids[0], text):
            return "whose translation breaks a format directive"
        if not self._is_ascii and not self._original.holds(text):
            charset = self._original.encoding
            return f"whose translation {charset} cannot hold (msgconv -t UTF-8 converts the file)"
        return None

    def _fill(
        self,
        entry: Entry,
        formats: Formats,
        sources: dict[str, str],
        keywords: Sequence[str],
        translations: Sequence[Parts],
        flags: Sequence[str],
    ) -> list[Edit]:
        edits = list(self._lines.marks(entry, note(flags) if flags else ""))
        last = entry.strings[list(entry.translations)[-1]][-1]
        for (keyword, source), parts in zip(sources.items(), translations, strict=True):
            text = formats.quoted(written(parts), source)
            lines = string_lines(keyword, text, "no-wrap" not in entry.flags)
            pieces = entry.strings.get(keyword)
            edits.append(
                self._lines.replace(pieces, lines) if pieces else self._lines.append(last, lines)
            )
        spare = (entry.strings[name] for name in entry.translations if name not in keywords)
        return [*edits, *map(self._lines.remove, spare)]

    def edited(self, edits: Sequence[Edit]) -> bytes:
        """The file with some gaps' edits, and a header that says how to read them."""
        if not edits:
            return self._original.edited(())
        fields, charset = dict(self._fields), self._original.encoding
        # A file that is all ASCII is UTF-8 already.
        if not all(self._original.holds(edit.text) for edit in edits):
            charset = "UTF-8"
        declared = self._entries.field("Content-Type") or "charset=CHARSET"
        is_plain = "ASCII" in declared.upper() and all(edit.text.isascii() for edit in edits)
        if charset != self._entries.charset and not is_plain:
            fields["Content-Type"] = f"text/plain; charset={charset}"
        if self._entries.field("Plural-Forms") and (rule := self._own_rule):
            fields["Plural-Forms"] = rule
        if not self._entries.header:
            fields |= {"MIME-Version": "1.0", "Content-Transfer-Encoding": "8bit"}
        header = self._lines.header(self._entries.header, fields)
        return self._original.edited([*header, *edits], charset)
