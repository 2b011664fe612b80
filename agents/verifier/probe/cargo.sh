# Has `cargo test` and `cargo nextest run` go on past failures, and keeps what they print as a report.
toolchain=
case ${1-} in +*) toolchain=$1 && shift ;; esac
before=
while case ${1-} in --locked | --offline | --frozen | -q | --quiet) true ;; *) false ;; esac; do
    case $1 in -q | --quiet) ;; *) before="$before $1" ;; esac
    shift
done
case "${1-} ${2-}" in
"test "* | "t "*) runner=cargo ;;
"nextest run" | "nextest r") runner=nextest ;;
*) runner= ;;
esac
case " $* " in *" --no-run "* | *" --list "* | *" --help "* | *" -h "* | *" --message-format"* | *" --format"*) runner= ;; esac
[ -n "$runner" ] || exec "$program" $toolchain $before "$@"

shift
[ "$runner" = cargo ] || shift
# Quiet output names no tests, verbose output buries them, and what tests print would be mixed into the lines that name them.
previous= divided= manifest=
for word; do
    shift
    case "$previous $word" in
    *" -q" | *" --quiet" | *" -v" | *" -vv" | *" --verbose") ;;
    *" --fail-fast" | *" --no-fail-fast" | *" --max-fail"* | "--max-fail "*) ;;
    *" --nocapture" | *" --no-capture") [ "$runner" = cargo ] || set -- "$@" --test-threads=1 ;;
    *) set -- "$@" "$word" ;;
    esac
    case "$previous $word" in
    *" --") divided=1 ;;
    "--manifest-path "*) manifest=$word ;;
    *" --manifest-path="*) manifest=${word#*=} ;;
    esac
    previous=$word
done
if [ -s "$probe/cargo-skip" ]; then
    [ -n "$divided" ] || set -- "$@" --
    set -f
    set -- "$@" $(cat "$probe/cargo-skip")
fi
unset RUST_TEST_NOCAPTURE
export CARGO_TERM_QUIET=false

begin_report "$runner"
"$program" $toolchain metadata --no-deps --offline --format-version 1 ${manifest:+--manifest-path "$manifest"} \
    >"$report" 2>/dev/null
if [ "$runner" = cargo ]; then
    keeping_code "$program" $toolchain $before test --no-fail-fast --message-format=json-render-diagnostics "$@" 2>&1 |
        tee -a "$report" | counting '^test .* \.\.\. ' | grep -av '^{"reason":'
    exit_as_kept '^test result: FAILED|^error: (test failed|could not compile)'
fi
# A test that exits 0 halfway passes, and only its output tells.
export NEXTEST_EXPERIMENTAL_LIBTEST_JSON=1 NEXTEST_SUCCESS_OUTPUT=final
[ ! -e "$probe/cargo-skip" ] || export NEXTEST_NO_TESTS=pass
keeping_code "$program" $toolchain $before nextest run --no-fail-fast --message-format=libtest-json "$@" |
    counting '"type":"test","event":"(ok|failed)"' >>"$report"
echo "{\"type\":\"exit\",\"code\":$(cat "$probe/${report##*/}.code")}" >>"$report"
exit_as_kept '"event":"failed"'
