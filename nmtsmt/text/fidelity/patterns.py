"""The built-in kinds of span, as regular expressions.

Matching takes linear time: a repetition is bounded, or ends where another match could start, or
cannot start inside the run that it consumes. NUL stands for a span that is already known.
"""

import re
from functools import cache

import regex

UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
"""Thai, Lao, Burmese, Khmer, Han and kana, whose words stand right beside a span."""

# Korean's particles do so too.
_APART = rf"{UNSPACED}\uac00-\ud7af"
_WORD = rf"[^\W{_APART}]"
_NAME = rf"(?!\d){_WORD}++"
_FIELD = r"\{[\w.]{0,40}\}|%(?:\(\w{1,40}\)|\d\$)?[sd]"
_AFTER_SPACE = r"""(?<![^\s\0("'«“])"""

_URL_CHARACTER = r"""[^\s\0<>"`\\()\[\]{}«»“”‘’…—\u3000-\u303f\uff00-\uffef]"""
_URL_REST = rf"""(?:
    [.,;:!?'*]{{0,3}}+ (?![.,;:!?'*])
    (?: (?![{_APART}]) {_URL_CHARACTER} | (?<=[/=\#]) (?:(?=\w)[{_APART}])++
      | \( {_URL_CHARACTER}{{0,80}} \) | \[\w{{0,20}}\] | \{{[\w.]{{0,40}}\}} )
)++"""
_DOMAINS = "com|org|net|edu|gov|gob|info|biz|io|dev|app|eu|uk|ru|jp|cn|br|fr|pt|nl|pl|cz|ch|mx|kr"
_DOMAINS_LIKE_WORDS = "es|de|it|at|be|ca|cl|co|ar|pe|uy|dk|fi|no|se|ro|us|tv|me|ai"
_BEFORE_DOMAIN = r"(?<= [,:]\ | \b(?i:a|en|em|at|on|to|visit[ae]?)\  )"
_EXTENSIONS = (
    "txt|md|rst|pdf|docx?|xlsx?|pptx?|od[tspg]|rtf|csv|tsv|jsonl?|ya?ml|toml|ini|cfg|conf|xml|html?"
    "|css|jsx?|tsx?|py|rb|php|java|cpp|hpp|rs|sh|bat|exe|dll|sql|db|log|pot?|png|jpe?g|gif|svg|ico"
    "|webp|bmp|tiff?|mp[34]|wav|ogg|avi|zip|tar|gz|xz|bz2|rar|7z|iso|deb|rpm|jar|bak|tmp|pem"
)
_FILE_NAME = rf"(?: [.~+-]{{0,3}}+ (?:{_WORD}|\*|{_FIELD}) )++"
_MODIFIER = (
    "(?i:Ctrl|Control|Ctl|Strg|Alt(?:Gr)?|Shift|Cmd|Command|Option|Meta|Super|Win|Fn|May[uú]s|Maj)"
)
_ATTRIBUTES = r"""(?: "[^"]{0,10000}+" | '[^'<>]*+' | [^<>"] )*+"""
_FLAGS = "disabled|checked|selected|required|readonly|hidden|open|controls|download|async|defer"
_FORMAT = r"[-+\#0']{0,4}+ (?:\d{1,3}|\*)? (?:\.(?:\d{1,3}|\*))? (?:hh?|ll?|[Lqjzt])?"
_LINK_TARGET = r"""
    \]\( (?=[^\s()\]]*?[/.\#:%{$]) (?: [^\s()\]] | \([^\s()]{0,80}\) )++ (?:\ "[^"]{0,200}")? \)
"""

_MARKED_UP = rf"""
      ``` (?: (?!```) (?s:.) )++ ``` | `` [^`\n]++ ``
    | (?=[`~]) (?<=(?:^|\n)\ {{0,12}}) (?:`{{3,}}+|~{{3,}}+) \ ? [\w+\#-]*+ (?=\ *+\r?(?:\n|$))
    | (?<!{_WORD}|\}}) ` (?! \s | (?:{_FIELD}|[.\0])++` )          # `%s` is in quotes
      [^`\n]++ (?<!\s) ` (?!{_WORD}|%)
    | < (?P<element> code|kbd|samp|tt|var|pre|script|style ) (?:\s{_ATTRIBUTES})? >
      (?: (?!</?(?P=element)\b) (?s:.) )*+ </(?P=element)>
    | <!-- (?! (?<=^\s{{0,40}}<!--) (?=[^<>]*?\w\ \p{{Ll}}++[\ .]) [^<>={{]*+ >\s*+$ )  # only prose
      (?: (?!<!--|-->) (?s:.) )*+ -->
"""
_TAG = rf"""
      </? (?: [A-Za-z][A-Za-z0-9_:.-]*+ | \d{{1,2}} ) \s*+ /?>
    | < [A-Za-z][\w:.-]*+ \s++ (?= [^<>=%{{$]*+ [=%{{$] | (?:{_FLAGS})\b ) {_ATTRIBUTES} >
    | <[?!] [A-Za-z] [^<>]*+ >
    | \{{\\ \d?[a-z] [^{{}}\n]*+ \}}                                       # subtitles
    | \[/? (?:b|i|u|url|img|quote|code|color|size) (?:=[^\[\]\s]++)? \] (?!\()
    | (?<!{_WORD}|\*) \*\* (?![\s*]) | (?<![\s*]) \*\* (?!{_WORD}|\*)      # Markdown's bold
"""
_PLACEHOLDER = rf"""
      \{{{{2,3}} [^{{}}]++ \}}{{2,3}}
    | \{{% (?: (?!\{{%|%\}}) . )++ %\}} | <% (?: (?!<%|%>) . )++ %>
    | [$%\#] \{{ [^{{}}\n]++ \}} | [$\\] \( [\w.]++ \)
    | \{{ \ ? [$-]? [\w.\[\]-]*+ (?:![rsa])?                               # Python, .NET, ICU
      (?: : (?: [^{{}}\n] | \{{\w*+\}} ){{0,40}}+
        | ,\ ? (?:-?\d|number|date|time|spellout|ordinal|duration) [^{{}}\n]*+ )? \ ? \}}
    | %% | %[A-Z_][A-Z0-9_]++% | %\#@\w++@ | %<\w++> {_FORMAT} [a-z]?
    | % (?: \d{{1,2}}\$ | \([^()\n]++\) ) {_FORMAT} [A-Za-z@]
    | (?<!\d) % {_FORMAT} (?: @ | \p{{Latin}} [\p{{Latin}}0-9_]*+ )        # also %PRODUCTNAME
    | %[sd@] (?!\p{{Latin}})
    | (?<!\d) %[1-9] (?!\d|[.,]\d)
    | (?<!{_WORD}) \$ (?: [1-9] (?![\dMBKkmb]|[.,]\d|\ (?:[mb]ill?|tri)) | {_NAME} \$? )
    | {_AFTER_SPACE} (?: :[a-z][a-z_]++ (?!{_WORD}) :? | \# (?!{_WORD}|\#) )
"""
_ADDRESS = rf"""
      (?<!{_WORD}|[.+-]) (?:{_WORD}|[.+-])++ @ (?:{_WORD}|-)++ (?:\.{_WORD}(?:{_WORD}|-)*+)++
    | (?<!{_WORD}) @ {_NAME} (?:[.-]{_WORD}++)*+
"""
_HASHTAG = rf"\# (?<!(?:{_WORD}|[&\#])\#) (?: (?=\d*+\p{{L}}) {_WORD}{{2,}}+ | \d{{6}}\b )"
_PHONE = rf"\+ (?<![\d+]\+) \d (?: [\ -]? (?:\d|\(\d{{1,4}}\)) ){{7,14}}+ (?!{_WORD}|[.,]\d)"
_BARE_URL = rf"""
    (?<!{_WORD}|[.-])
    (?: (?: [A-Za-z0-9][A-Za-z0-9-]*+ \. ){{1,8}}
        (?: (?:{_DOMAINS}) (?:\.[a-z]{{2}})? (?!{_WORD}|\.[a-z])
          | (?<=[a-z0-9]{{2}}\.) [a-z]{{2,6}} (?=/\w) )
      | (?= [a-z0-9-]{{3,}}+ \. (?:{_DOMAINS_LIKE_WORDS}) (?!{_WORD}|\.\w) )   # not "frase.es así"
        (?: {_BEFORE_DOMAIN} | (?![^.]++\...\ \p{{L}}) ) [^.]++ \...
      | (?: \d{{1,3}} (?:\.\d{{1,3}}){{3}} | localhost ) (?=:\d|/\w) )
    (?::\d{{2,5}})? (?: (?=/|\?\w++=) {_URL_REST} )?
"""
_PATH = rf"""
      (?<![\w/.~<*)\]}}>%+-]) (?:~|\.\.?)? (?: / (?!\d++(?![\w/])) {_FILE_NAME} )++ /?
    | (?<=[{_APART}]) (?: / {_FILE_NAME} ){{2,}}+ /?
    | (?<!{_WORD}) [A-Za-z]: (?=\\)
      (?: \\{{1,2}}+ (?: (?:[\w()-]++\ ){{1,3}} [\w()-]++ (?=\\) | {_FILE_NAME} )? )++
    | (?<!{_WORD}|[./*+-]) (?:{_WORD}|[./*+-]){{1,200}} (?<=[\w*]) \. (?:{_EXTENSIONS}) (?!{_WORD})
    | {_AFTER_SPACE} (?<!\0) \*? (?: \.[a-z][a-z0-9_]++ )++ (?!{_WORD})
"""
_KEY = rf"""
      (?<!{_WORD}) (?: {_MODIFIER} (?:\+|\ \+\ ) ){{1,4}} (?: {_WORD}++ | [^\w\s\0<] )
    | (?<!{_WORD}) (?: (?:Ctrl|Alt|Shift|Cmd) - ){{1,4}} [A-Z0-9] {_WORD}*+
    | [⌘⌥⇧⌃]{{1,4}} \+? [A-Z0-9]?
"""
_IDENTIFIER = rf"""
    (?<!{_WORD}|[.-])
    (?: --[A-Za-z] (?:-?{_WORD})*+ (?:={_WORD}++)?
      | {_NAME} (?: (?:\.|::|->) {_NAME} ){{0,8}}+                         # a call, not "file(s)"
        \( (?: (?=[\w.]*?[\w.][_=]|["']) [\w.,="'\ ]{{1,80}}+ )? \)
      | (?! (?:\p{{Lu}}\p{{Ll}}*+_\p{{Ll}}++ | _\p{{L}}++_?) (?!{_WORD}) )  # not an accelerator
        (?:{_WORD}++\.){{0,8}} (?=_*+[^\W_]) (?=[^\W_{_APART}]*+_)
        {_WORD}++ (?:\.[a-z_]{_WORD}*+)*+
      | {_NAME} (?: :: {_NAME} )++
      | [a-z][a-z0-9]++ (?: \.[a-z][A-Za-z0-9]++ ){{2,}}+ (?!{_WORD})
      | [a-z]{{2,}}+ (?: [A-Z][a-z]++ )++ (?!{_WORD}) )
"""

# At one position, the first that matches wins.
_KINDS = (
    ("code", _MARKED_UP),
    ("tag", _TAG),
    ("entity", r"& (?: [A-Za-z][A-Za-z0-9]{1,30} | \#\d{1,7} | \#[xX][0-9A-Fa-f]{1,6} ) ;"),
    ("link", rf"{_LINK_TARGET} | !?\[ (?= [^\[\]]*+ {_LINK_TARGET} )"),
    ("url", rf"(?<![A-Za-z0-9]) (?: [a-z][a-z0-9+]{{1,15}}:// | www\. | mailto: ) {_URL_REST}"),
    ("placeholder", _PLACEHOLDER),
    ("escape", r"""\\ (?: u[0-9A-Fa-f]{4} | x[0-9A-Fa-f]{2} | [nrt"'\\] )"""),
    ("email", _ADDRESS),
    ("hashtag", _HASHTAG),
    ("phone", _PHONE),
    ("url", _BARE_URL),
    ("path", _PATH),
    ("key", _KEY),
    ("unit", rf"(?: °\ ? | º ) [CF] (?!{_WORD}|[.'’]\w)"),
    ("code", _IDENTIFIER),
)

MAY_MATCH = re.compile(r"[`<&\]%{$#\\@/_+*~⌘⌥⇧⌃°º]|[.:]\w|\w\(|-[-A-Z0-9]|[a-z][A-Z]")
"""A quick test for the built-in kinds, which most prose fails."""

EMPHASIS_MARKS = ("*", "***", "_", "__", "~~")
"""Markdown's marks that are tags only as a pair. ``**`` is one by itself."""

MAY_BE_EMPHASIS = re.compile("[*_~]")
EMPHASIS = regex.compile(
    r"""(?<![^\s("'«“¿¡>\[*_~]) (?! __[a-z0-9]++__ )                       # not __init__
        (?P<opens> (?P<sign>[*_~]) (?<!(?P=sign).) (?P=sign)*+ )
        (?= [\w¿¡"«“\[*~] (?: (?!(?P=sign)) . )*+ (?<!\s)
            (?P<closes>(?P=opens)) (?!(?P=sign)|[^\W_]|[./]\w) )""",
    regex.VERBOSE,
)

MAY_BE_EMOJI = re.compile("[©®\u203c-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]")
EMOJI = regex.compile(
    r"""(?: \p{Regional_Indicator}{2} | [0-9\#*]\ufe0f?\u20e3
          | \p{Extended_Pictographic} [\ufe0e\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]*+
            (?: \u200d \p{Extended_Pictographic} [\ufe0f\p{Emoji_Modifier}]*+ )*+ )++""",
    regex.VERBOSE,
)
UNBROKEN = regex.compile(rf"(?<![^\s\0{UNSPACED}])[^\s\0\u0f00-\u0fff{UNSPACED}]{{100,}}+")
"""Too long for a word: a hash, a key, a rule of dashes."""


@cache
def built_in() -> regex.Pattern:
    """All kinds in one pattern. A match's last group is named by its kind."""
    kinds = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS)
    # Nothing starts at a space or inside a Latin word, and saying so saves most of the time.
    return regex.compile(rf"(?!\s|(?<=[a-z])[a-z])(?:{kinds})", regex.VERBOSE)
