#!/usr/bin/env bash
# Installs a prebuilt Moses for smt.engine=moses. It never clones or compiles.
set -euo pipefail

release=${MOSES_RELEASE_URL:-https://www.statmt.org/moses-release/RELEASE-4.0/binaries/ubuntu-17.04.tgz}
marker=.installed-by-nmtsmt
programs=(
    bin/{moses,lmplz,build_binary,kbmira,symal,extract,score,consolidate,lexical-reordering-score}
    scripts/training/{train-model.perl,giza2bal.pl}
    scripts/generic/{extract,score}-parallel.perl
    training-tools/{mgiza,mkcls,snt2cooc,merge_alignment.py}
)
prefix='' archive='' from='' sha256='' staging='' trial=''

usage() {
    cat <<END
Usage: tools/install_moses.sh --prefix DIR [--archive FILE | --from DIR] [--sha256 DIGEST]

Lays out bin, scripts and training-tools in a new folder, after proving that they can train and
decode a tiny corpus. By default it downloads Moses' binary release, or MOSES_RELEASE_URL if set:
$release

  --prefix DIR      The folder to make. Only an empty one or an earlier install is replaced.
  --archive FILE    Unpack this tar archive instead of downloading.
  --from DIR        Copy an existing install, which must hold mgiza too.
  --sha256 DIGEST   Stop unless the archive has this digest. Without it, the digest is printed.
END
}

mistake() {
    printf 'error: %s\nRun tools/install_moses.sh --help for the options.\n' "$1" >&2
    exit 2
}

fail() {
    cat >&2 <<END
error: $1
Nothing was installed. Moses' own installation page is
https://www.statmt.org/moses/?n=Development.GetStarted; give what you build there to --from.
The built-in engine, smt.engine=builtin, is the default and needs no Moses.
END
    exit 1
}

has() { command -v "$1" >/dev/null; }

read_options() {
    while (($#)); do
        case $1 in
        -h | --help) usage && exit ;;
        --prefix=* | --archive=* | --from=* | --sha256=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
        --prefix | --archive | --from | --sha256)
            [[ -n ${2-} ]] || mistake "$1 needs a value."
            printf -v "${1#--}" %s "$2"
            shift 2
            ;;
        *) mistake "there is no option $1." ;;
        esac
    done
    [[ -n $prefix ]] || mistake "--prefix is needed."
    [[ -z $from || -z $archive ]] || mistake "give --archive or --from, not both."
    [[ -z $from || -z $sha256 ]] || mistake "--sha256 checks an archive, and --from names a folder."
    [[ -z $sha256 || $sha256 =~ ^[0-9a-fA-F]{64}$ ]] || mistake "--sha256 needs 64 hex digits."
}

choose_place() {
    [[ $prefix == /* ]] || prefix=$PWD/$prefix
    while [[ $prefix == ?*/ ]]; do prefix=${prefix%/}; done
    if [[ -d $prefix ]]; then
        prefix=$(cd "$prefix" && pwd -P)
        [[ -e $prefix/$marker || -z $(ls -A "$prefix") ]] ||
            mistake "$prefix holds files that this script did not install. Name a new folder."
    elif [[ -e $prefix || -L $prefix ]]; then
        mistake "$prefix is not a folder."
    fi
    # Beside the prefix, so that one rename finishes the install.
    mkdir -p "${prefix%/*}/" && staging=$(mktemp -d "${prefix%/*}/.moses-XXXXXX") ||
        fail "${prefix%/*}/ cannot be written to."
}

download() {
    archive=$staging/release
    echo "Downloading $release" >&2
    if has curl; then
        curl --fail --location --silent --show-error --connect-timeout 30 \
            --speed-limit 1 --speed-time 60 --output "$archive" --url "$release"
    elif has wget; then
        wget --no-verbose --timeout=30 --tries=2 --output-document="$archive" -- "$release"
    else
        fail "neither curl nor wget is installed. Download $release and give it to --archive."
    fi || fail "$release cannot be downloaded. If you have a copy, give it to --archive."
}

unpack() {
    local digest
    [[ -f $archive && -r $archive ]] || fail "the archive $archive cannot be read."
    digest=$(if has sha256sum; then sha256sum; else shasum -a 256; fi <"$archive") ||
        fail "neither sha256sum nor shasum works."
    digest=${digest%% *}
    if [[ -z $sha256 ]]; then
        echo "SHA-256, not checked: $digest"
    elif [[ $digest != "$(tr A-F a-f <<<"$sha256")" ]]; then
        fail "the archive's SHA-256 is $digest, not $sha256."
    fi
    from=$staging/unpacked
    mkdir "$from"
    [[ $archive == /* ]] || archive=$PWD/$archive
    tar --no-same-owner -xf "$archive" -C "$from" || fail "the archive is not a whole tar file."
}

# Prints the shallowest file under the source whose path ends in $1, or nothing.
locate() {
    local depth found
    for depth in 1 2 3 4 5 6; do
        found=$(find -L "$from" -maxdepth "$depth" -type f -path "*/$1" -print -quit 2>/dev/null) || :
        [[ -z $found ]] || break
    done
    printf %s "$found"
}

# Links become files, so the install does not depend on where it came from.
copy_files() {
    mkdir -p "$2"
    (cd "$1" && { find -L . -type f -print0 || :; } | tar --null -chf - -T -) |
        tar --no-same-owner -xf - -C "$2" || fail "$1 cannot be copied."
}

lay_out() {
    local script root mgiza folder name found missing=()
    [[ -d $from ]] || fail "$from is not a folder."
    from=$(cd "$from" && pwd -P)
    script=$(locate scripts/training/train-model.perl)
    [[ -n $script ]] || fail "scripts/training/train-model.perl is missing: this is not Moses."
    root=${script%/scripts/training/train-model.perl}
    for folder in bin lib scripts; do
        [[ ! -d $root/$folder ]] || copy_files "$root/$folder" "$staging/new/$folder"
    done
    mkdir "$staging/new/training-tools"
    mgiza=$(locate mgiza)
    mgiza=${mgiza:-$(locate mgizapp)}
    for name in mgiza mkcls snt2cooc merge_alignment.py; do
        # GIZA++ has programs of the same names, so those beside mgiza come first.
        found=${mgiza:+${mgiza%/*}/$name}
        [[ $name != mgiza ]] || found=$mgiza
        [[ -f $found ]] || found=$(locate "$name")
        [[ -z $found ]] || cp "$found" "$staging/new/training-tools/$name"
    done
    for name in "${programs[@]}"; do
        if [[ -f $staging/new/$name ]]; then chmod +x "$staging/new/$name"; else missing+=("$name"); fi
    done
    ((${#missing[@]} == 0)) || fail "these pieces of Moses are missing: ${missing[*]}"
}

write_corpus() {
    local nouns=(gato:cat perro:dog libro:book coche:car) noun other verb
    for noun in "${nouns[@]}"; do
        for verb in ve:sees quiere:wants busca:seeks; do
            for other in "${nouns[@]}"; do
                [[ $noun != "$other" ]] || continue
                echo "el ${noun%:*} ${verb%:*} un ${other%:*}" >&3
                echo "the ${noun#*:} ${verb#*:} a ${other#*:}"
            done
        done
    done 3>corpus.es >corpus.en
}

# Runs a command of the trial, and fails with its last messages.
attempt() {
    "${@:2}" 2>log || fail "$1 does not work on this machine. Its last messages:"$'\n'"$(tail log)"
}

prove() {
    local folder name status train
    # Moses' scripts paste paths, also their own real ones, into shell commands.
    for folder in "${TMPDIR:-/tmp}" /tmp /var/tmp; do
        folder=$(cd "$folder" 2>/dev/null && pwd -P) || continue
        [[ $folder =~ ^[A-Za-z0-9_./-]+$ ]] && trial=$(mktemp -d "$folder/moses-XXXXXX") && break
    done
    [[ -n $trial ]] || fail "there is no temporary folder with a plain name. Set TMPDIR."
    cd "$trial"
    mkdir scripts path
    cp -R "$staging/new/scripts/training" "$staging/new/scripts/generic" scripts
    ln -s "$staging/new/bin" "$staging/new/training-tools" .
    has python || ln -s "$(command -v python3)" path/python # For merge_alignment.py.
    export PATH=$PATH:$trial/path TMPDIR=$trial

    for name in "${programs[@]}"; do
        [[ $name != *.p* ]] || continue
        status=0
        "./$name" --help </dev/null >/dev/null 2>log || status=$?
        ((status != 126 && status != 127)) || fail "$name cannot start on this machine: $(tail log)"
    done

    echo "Training and decoding a tiny corpus" >&2
    write_corpus
    attempt bin/lmplz bin/lmplz -o 3 -S 320M -T "$trial/" --discount_fallback <corpus.en >lm.arpa
    attempt bin/build_binary bin/build_binary lm.arpa lm.bin >/dev/null
    train=(
        -root-dir "$trial" -corpus corpus -f es -e en -lm "0:3:$trial/lm.bin:8" -cores 1
        -mgiza -mgiza-cpus 1 -external-bin-dir training-tools
        -alignment grow-diag-final-and -reordering wbe-mslr-bidirectional-fe
    )
    attempt train-model.perl perl scripts/training/train-model.perl "${train[@]}" >/dev/null
    # No training sentence has the same noun twice.
    attempt bin/moses bin/moses -f model/moses.ini <<<"el gato ve un gato" >output
    [[ $(xargs <output) == "the cat sees a cat" ]] ||
        fail "bin/moses translated 'el gato ve un gato' as '$(<output)', not 'the cat sees a cat'."
    cd /
}

put_in_place() {
    touch "$staging/new/$marker"
    [[ ! -e $prefix ]] || mv "$prefix" "$staging/old" || fail "$prefix cannot be replaced."
    mv "$staging/new" "$prefix" || fail "$prefix cannot be made."
}

clean_up() {
    [[ -z $staging || ! -e $staging/old || -e $prefix ]] || mv "$staging/old" "$prefix"
    [[ -z $staging ]] || chmod -R u+w "$staging"
    rm -rf ${staging:+"$staging"} ${trial:+"$trial"}
}

read_options "$@"
trap clean_up EXIT
trap 'exit 130' INT TERM
for tool in perl tar gzip; do has "$tool" || fail "$tool is needed, and is not installed."; done
has python || has python3 || fail "python3 is needed, and is not installed."
choose_place
[[ -n $from || -n $archive ]] || download
[[ -n $from ]] || unpack
lay_out
prove
put_in_place
printf 'Moses is installed, and works. To use it:\n  export MOSES_HOME=%q\n' "$prefix"
