# Sourced before a check, so that test runners leave a report in the exchange folder.
export OXHERD_PROBE="$OXHERD_EXCHANGE/probe" OXHERD_JUNIT="$OXHERD_EXCHANGE/junit.xml"
pwd -P >"$OXHERD_EXCHANGE/root"

# Puts launch.sh on PATH in place of the program $1. It goes on to the probe's file $2.
oxherd_stand_in() {
    command -v "$1" >/dev/null || return 0
    printf '#!/bin/sh\nprobe=${0%%/bin/*} name=%s script=%s\n. "$probe/launch.sh"\n' "$1" "$2" \
        >"$OXHERD_PROBE/bin/$1"
}

. "$OXHERD_PROBE/runners.sh"
chmod +x "$OXHERD_PROBE"/bin/*
export PATH="$OXHERD_PROBE/bin:$PATH"

# A search that could not look is not a search that found nothing, whatever `!` or a pipe makes of it.
oxherd_search() {
    oxherd_limit=$1 oxherd_code=0
    shift
    command "$@" || oxherd_code=$?
    [ "$oxherd_code" -le "$oxherd_limit" ] || [ "$oxherd_code" = 141 ] ||
        echo "\`$*\` exited $oxherd_code" >>"$OXHERD_EXCHANGE/search-errors"
    return "$oxherd_code"
}

oxherd_watch_searches() {
    for oxherd_name in grep egrep fgrep rg; do eval "$oxherd_name() { oxherd_search 1 $oxherd_name \"\$@\"; }"; done
    cat() { oxherd_search 0 cat "$@"; }
    git() {
        [ "${1-}" = grep ] || { command git "$@"; return; }
        oxherd_paths= oxherd_lister='git ls-files --error-unmatch'
        for oxherd_word; do
            case $oxherd_paths$oxherd_word in
            --no-index) oxherd_lister='git grep --no-index -q -e ^' ;;
            --) oxherd_paths=path: ;;
            path::*) ;;
            path:*) oxherd_search 0 $oxherd_lister -- "$oxherd_word" >/dev/null ;;
            esac
        done
        oxherd_search 1 git "$@"
    }
}

oxherd_start_clock() {
    : >"$OXHERD_PROBE/started"
    sleep 0.01 # file times are coarse
}

# Copies out the JUnit XML that the check wrote among the project's files. Each copy's first line is its path.
oxherd_gather_junit() {
    find . \( -name .git -o -name node_modules -o -name .venv \) -prune -o \
        -type f -name '*.xml' -newer "$OXHERD_PROBE/started" -exec sh -c '
        for file; do
            n=$((n + 1))
            if head -c 4000 "$file" | grep -q "<testsuite"; then
                { printf "%s\n" "${file#./}"; cat "$file"; } >"$OXHERD_EXCHANGE/found-$$-$n"
            fi
        done' sh {} + 2>/dev/null
}
