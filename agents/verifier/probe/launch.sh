# Stands in for the program $name on PATH, to reach runners that a Makefile or a script starts.
# It finds the real $program, and leaves the rest to the runner's own $script.
rest=:$PATH:
while case $rest in *":$probe/bin:"*) true ;; *) false ;; esac; do
    rest=${rest%%":$probe/bin:"*}:${rest#*":$probe/bin:"}
done
rest=${rest#:}
PATH=${rest%:}
program=$(command -v "$name") || { echo "$name: command not found" >&2; exit 127; }
[ -z "${OXHERD_IN_TESTS-}" ] || exec "$program" "$@"

# Makes the empty file $report for the runner $1. Runners that its tests start are none of the suite's.
begin_report() {
    report=$(mktemp "${probe%/*}/$1-XXXXXXXX")
    export OXHERD_IN_TESTS=1
    unset OXHERD_JUNIT
    PYTEST_ADDOPTS=${PYTEST_ADDOPTS-}
    PYTEST_ADDOPTS=${PYTEST_ADDOPTS%"--junitxml=${probe%/*}/pytest.xml"}
}

# Runs a command whose output is piped. Its exit code would be lost there.
keeping_code() {
    "$@"
    echo $? >"$probe/${report##*/}.code"
}

# Passes its input on, and counts the lines that match $1 as finished tests.
counting() {
    LC_ALL=C sed -E -e "/$1/{h;s/.*//;w ${probe%/*}/progress-${report##*/}" -e 'g;}'
}

# Exits as that command did. If told to be lenient, it exits 0 when $1 finds a failure in the report.
exit_as_kept() {
    if [ -e "$probe/lenient" ] && grep -Eq "$1" "$report"; then exit 0; fi
    exit "$(cat "$probe/${report##*/}.code")"
}

. "$probe/$script"
exec "$program" "$@"
