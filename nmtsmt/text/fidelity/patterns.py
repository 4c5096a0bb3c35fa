"""The built-in kinds of span, as regular expressions.

Matching takes linear time: a repetition is bounded, or ends where another match could start, or
cannot start inside the run that it consumes.
"""

import re

_LATIN = r"A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f"
# Words of scripts without spaces stand right beside a span, so \w would run on into them.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\uffef\U00020000-\U0003ffff"
)
_WORD = rf"[^\W{_UNSPACED}]"
_NAME = rf"(?!\d){_WORD}++"
_FIELD = r"\{[\w.]{0,40}\}|%(?:\(\w{1,40}\)|\d\$)?[sd]"

_URL_CHARACTER = r"[^\s\0<>\"`()\[\]{}«»“”‘’…\u3000-\u303f\uff00-\uffef]"
# Han and kana belong to an address only where they start a part of it.
_URL_PART = rf"""(?:
      (?<=[/=\#]) [{_UNSPACED}](?<=\w)(?:(?=\w)[{_UNSPACED}])*+
    | (?![{_UNSPACED}]){_URL_CHARACTER}
    | \({_URL_CHARACTER}{{0,80}}\) | \[\w{{0,20}}\] | \$?\{{[\w.]{{0,40}}\}} )"""
_URL_REST = rf"(?: [.,;:!?'*]{{0,3}}+ (?![.,;:!?'*]) {_URL_PART} )"
_DOMAINS = (
    "com|org|net|edu|gov|gob|info|biz|io|dev|app|eu|uk|ru|jp|cn|br|fr|pt|nl|pl|cz|ch|mx|ar|kr"
)
_EXTENSIONS = (
    "txt|md|rst|pdf|docx?|xlsx?|pptx?|od[tspg]|rtf|csv|tsv|jsonl?|ya?ml|toml|ini|cfg|conf|xml|html?"
    "|css|jsx?|tsx?|py|rb|php|java|cpp|hpp|rs|sh|bat|exe|dll|sql|db|log|pot?|png|jpe?g|gif|svg|ico"
    "|webp|bmp|tiff?|mp[34]|wav|ogg|avi|zip|tar|gz|xz|bz2|rar|7z|iso|deb|rpm|jar|bak|tmp|pem"
)
_FILE_NAME = rf"(?:{_WORD}|[.~*+-]|{_FIELD})*(?:{_WORD}|\*|{_FIELD})"
_MODIFIER = (
    r"(?i:Ctrl|Control|Ctl|Strg|Alt(?:Gr)?|Shift|Cmd|Command|Option|Meta|Super|Win|Fn|May[uú]s|Maj)"
)
_ATTRIBUTES = r"""(?: "[^"]{0,2000}+" | '[^'<>]{0,2000}+' | [^<>"] ){0,2000}+"""
_FLAGS = "disabled|checked|selected|required|readonly|hidden|open|controls|download|async|defer"

PRINTF_CONVERSION = r"[-+\#0']{0,4}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh?|ll?|[Lqjzt])?"
"""What stands between a printf directive's argument and its letter."""

_KINDS = {
    "code": rf"""
          ``` (?s:.){{1,5000}}? ``` | `` [^`\n]{{1,500}}+ ``
        | ` (?!\s) [^`\n]{{1,500}}+ (?<!\s) ` (?!{_WORD})
        | < (?P<element> code|kbd|samp|tt|var|pre|script|style ) (?:\s{_ATTRIBUTES})? >
          (?: (?!<(?P=element)\b) (?s:.) )*? </(?P=element)>
        | <!-- (?: (?!<!--) (?s:.) )*? -->
    """,
    "tag": rf"""
          </? (?: [A-Za-z][A-Za-z0-9_:.-]*+ | \d{{1,2}} ) \s*+ /?>
        | < [A-Za-z][\w:.-]*+ \s++ (?= [^<>]*? [=%{{$] | (?:{_FLAGS})\b ) {_ATTRIBUTES} >
        | <[?!] [A-Za-z] [^<>]*+ >
        | \[/? (?:b|i|u|url|img|quote|code|color|size) (?:=[^\[\]\s]++)? \]
    """,
    "entity": r"& (?: [A-Za-z][A-Za-z0-9]{1,30} | \#\d{1,7} | \#[xX][0-9A-Fa-f]{1,6} ) ;",
    "link": r"""
        \]\( (?=[^\s()\]]*?[/.\#:%{$]) (?: [^\s()\]] | \([^\s()]{0,80}\) )++
        (?:\ "[^"]{0,200}")? \)
    """,
    "url": rf"""
          (?<![A-Za-z0-9]) (?: [a-z][a-z0-9+]{{1,15}}:// | www\.(?=\w) | mailto: ) {_URL_REST}++
    """,
    "placeholder": rf"""
          \{{\{{ [^{{}}]{{1,300}}+ \}}\}}\}}? | \{{\{{\{{ [^{{}}]{{1,300}}+ \}}\}}\}}
        | \{{% (?:(?!\{{%).){{1,500}}? %\}} | <% (?:(?!<%).){{1,500}}? %>
        | [$%\#] \{{ [^{{}}\n]{{1,200}}+ \}} | \$\( [\w.]++ \) | \\\( [\w.]++ \)
        | \{{ \ ? [$-]? [\w.\[\]-]*+ (?:![rsa])?
          (?: : (?:[^{{}}\n]|\{{\w*+\}}){{0,40}}+
            | ,\ ? (?:-?\d++|number|date|time|spellout|ordinal|duration) [^{{}}\n]{{0,60}}+ )? \ ? \}}
        | %% | %[A-Z_][A-Z0-9_]++% | %\#@\w++@ | %<\w++> {PRINTF_CONVERSION} [a-z]?
        | % (?: \d{{1,2}}\$ | \([^()\n]{{1,60}}\) ) {PRINTF_CONVERSION} [A-Za-z@]
        | (?<!\d) % {PRINTF_CONVERSION} (?: @ | [{_LATIN}][{_LATIN}0-9_]*+ )
        | %[sd@] (?![{_LATIN}])
        | (?<!\d) %[1-9] (?!\d|[.,]\d)
        | (?<!{_WORD}) \$ (?: [1-9] (?![\dMBKkmb]|[.,]\d|\ [mb]illion) | [A-Za-z_]{_WORD}*+ \$? )
        | (?<![^\s\0("'«“]) (?: :[a-z][a-z_]++ (?!{_WORD}) :? | \# (?![\w\#]) )
    """,
    "escape": r"""\\ (?: u[0-9A-Fa-f]{4} | x[0-9A-Fa-f]{2} | [nrt"'\\] )""",
    "email": rf"""
          (?<!{_WORD}) (?<![.+-]) (?:{_WORD}|[.+-])++
          @ (?:{_WORD}|-)++ (?:\.{_WORD}(?:{_WORD}|-)*+)++
        | (?<!{_WORD}) @ {_NAME} (?:[.-]{_WORD}++)*+
    """,
    "domain": rf"""
        (?<!{_WORD}) (?<![.-]) (?:
            (?:[A-Za-z0-9][A-Za-z0-9-]{{0,62}}+\.){{1,8}}
            (?: (?:{_DOMAINS}) (?:\.[a-z]{{2}})? (?!{_WORD})
              | (?<=[a-z0-9]{{2}}\.)[a-z]{{2,6}} (?=/\w) )
          | \d{{1,3}} (?:\.\d{{1,3}}){{3}} (?=:\d|/\w) | localhost (?=:\d|/\w)
        ) (?::\d{{2,5}})? (?: (?=/|\?\w++=) {_URL_REST}++ )?
    """,
    "path": rf"""
          (?<!{_WORD}) (?<![/.~<*)\]}}>%+-]) (?:~|\.\.?)?
          (?:/(?!\d++(?!{_WORD}|/)){_FILE_NAME})++ /?
        | (?<!{_WORD}) [A-Za-z]:\\
          (?: \\? (?:[\w()-]++\ ){{1,3}}[\w()-]++(?=\\) | \\{{0,2}} {_FILE_NAME} )*+ \\?
        | (?<!{_WORD}) (?<![./*+-]) (?:{_WORD}|[./*+-]){{0,200}}
          (?<=[\w*]) \. (?:{_EXTENSIONS}) (?!{_WORD})
        | (?<![^\s("'«“]) \*? \. [a-z][a-z0-9]++ (?!{_WORD})
    """,
    "key": rf"""
        (?<!{_WORD}) (?: {_MODIFIER} (?:\+|\ \+\ ) ){{1,4}} (?: {_WORD}++ | [^\w\s\0] )
        | (?<!{_WORD}) (?: (?:Ctrl|Alt|Shift|Cmd) - ){{1,4}} [A-Z0-9]{_WORD}*+
        | [⌘⌥⇧⌃]{{1,4}} \+? [A-Z0-9]?
    """,
    "identifier": rf"""
        (?<!{_WORD}) (?<![.-]) (?:
            --[A-Za-z] (?:{_WORD}|-(?=\w))*+ (?:={_WORD}++)?
          | {_NAME} (?:(?:\.|::|->){_NAME}){{0,8}}+
            \( (?: [\w.]{{0,40}}[_=\d"'][\w.,="' ]{{0,60}} (?<![\d ]) )? \)
          | (?! [A-ZÀ-Þ]?[^\W_A-Z\d]*+ (?<![^\W_]) _ [^\W_]++ (?!\w) )
            (?! [A-ZÀ-Þ][^\W_A-Z\d]*+ _ [^\W_A-Z\d]++ (?!\w) ) (?! _[^\W_]++_(?!\w) )
            (?:{_WORD}++\.){{0,8}} (?=_*+[^\W_]) (?=[^\W_{_UNSPACED}]*+_)
            {_WORD}++ (?:\.[a-z_]{_WORD}*+)*+
          | {_NAME} (?:::{_NAME})++
          | [a-z][a-z0-9]++ (?:\.[a-z][A-Za-z0-9]++){{2,}}+
          | [a-z]{{2,}}+ (?:[A-Z][a-z]{{2,}}+)++ (?!{_WORD})
        )
    """,
    "long": rf"(?<![^\s{_UNSPACED}]) [^\s\0{_UNSPACED}]{{100,}}+",
}
ALIASES = {"domain": "url", "identifier": "code"}
"""Patterns that are tried later than the others of their kind."""

BUILT_IN = re.compile("|".join(f"(?P<{kind}>{one})" for kind, one in _KINDS.items()), re.VERBOSE)
MAY_MATCH = re.compile(r"[`<&\]%{$#\\@/_+⌘⌥⇧⌃]|[.:]\w|\w\(|-[-A-Z0-9]|[a-z][A-Z]|(?<!\S)\S{100}")
"""A quick test, which most prose fails."""

EMOJI = r"""
    (?: \p{Regional_Indicator}{2} | [0-9\#*]\ufe0f?\u20e3
      | \p{Extended_Pictographic} [\ufe0e\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]*+
        (?: \u200d \p{Extended_Pictographic} [\ufe0f\p{Emoji_Modifier}]*+ )*+
    )++
"""
