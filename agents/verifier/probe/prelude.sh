# Sourced before a check, so that test runners leave a report in the exchange folder.
export OXHERD_PROBE="$OXHERD_EXCHANGE/probe" OXHERD_ROOT="$PWD" OXHERD_JUNIT="$OXHERD_EXCHANGE/junit.xml"
export PYTHONPATH="$OXHERD_PROBE${PYTHONPATH:+:$PYTHONPATH}"
# Only a pytest that the recorder could not reach ever sees this.
case $OXHERD_EXCHANGE in *[!A-Za-z0-9_./-]*) ;; *)
    export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:+$PYTEST_ADDOPTS }--junitxml=$OXHERD_EXCHANGE/pytest.xml" ;;
esac

for oxherd_name in python python3 pytest node; do
    if command -v "$oxherd_name" >/dev/null; then
        printf '#!/bin/sh\nprobe=${0%%/bin/*} name=%s\n. "$probe/launch.sh"\n' "$oxherd_name" \
            >"$OXHERD_PROBE/bin/$oxherd_name"
    fi
done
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
        oxherd_paths=
        for oxherd_word; do
            case $oxherd_paths$oxherd_word in
            --) oxherd_paths=path: ;;
            path::*) ;;
            path:*) oxherd_search 0 git ls-files --error-unmatch -- "$oxherd_word" >/dev/null ;;
            esac
        done
        oxherd_search 1 git "$@"
    }
}

oxherd_start_clock() {
    : >"$OXHERD_PROBE/started"
    sleep 0.01 # file times are coarse
}

oxherd_gather_junit() {
    set -- "$OXHERD_EXCHANGE"/report-*.json
    [ -e "$1" ] || find . \( -name .git -o -name node_modules -o -name .venv \) -prune -o \
        -type f -name '*.xml' -newer "$OXHERD_PROBE/started" -exec sh -c '
        for file; do
            n=$((n + 1))
            if head -c 4000 "$file" | grep -q "<testsuite"; then cp "$file" "$OXHERD_EXCHANGE/found-$$-$n.xml"; fi
        done' sh {} + 2>/dev/null
}
