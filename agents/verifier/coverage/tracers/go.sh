#!/bin/sh
# Stands in for `go` on PATH, and has `go test` build the marked copies in place of the changed files.
here=${0%/*}
exchange=${here%/coverage/go}
read -r program <"$here/program"

# Each line of `wanted` has the name of a copy, and its file's path as JSON spells it.
overlay() {
    root=$(sed 's/["\\]/\\&/g' "$exchange/ran-root")
    comma=
    printf '{"Replace": {'
    while read -r copy path; do
        printf '%s"%s/%s": "%s/%s"' "$comma" "$root" "$path" "$here" "$copy"
        comma=,
    done <"$here/wanted"
    printf '}}'
}

case " $* ${GOFLAGS-} " in
" test"*" -cover"* | " test"*" --cover"* | " test"*"-overlay"* | " test"*" -c "* | " test"*" -fuzz"* | " test"*" -C"*)
    : >"$exchange/ran-go-unseen" # the project's own coverage is left as it is
    ;;
" test "*)
    shift
    [ "$PWD" = "$(pwd -P)" ] || : >"$exchange/ran-go-unseen" # Go knows the files by other paths
    export OXHERD_GO_TRACE="$exchange/ran-go-$$"
    echo >>"$OXHERD_GO_TRACE"
    overlay >"$here/overlay-$$"
    set -- test "-overlay=$here/overlay-$$" "$@"
    ;;
" run "* | " install "* | " -C"* | " build"*" -o"*) : >"$exchange/ran-go-unseen" ;;
esac
exec "$program" "$@"
