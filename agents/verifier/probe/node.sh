# A script may have set NODE_OPTIONS afresh.
case ${NODE_OPTIONS-} in
*"$probe/preload.cjs"*) ;;
*) export NODE_OPTIONS="--require \"$probe/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac

# `--test` is node's own option only before the name of a script, and not in `node c8 node --test`.
previous= is_runner=
for word; do
    case "$previous $word" in
    *" --test") is_runner=1 && break ;;
    *" -"* | "-r "* | "-C "* | --require\ * | --import\ * | --*loader\ * | --conditions\ * | --env-file\ * | --test-*\ *) ;;
    *) break ;;
    esac
    previous=$word
done

if [ -n "$is_runner" ]; then
    "$program" --test-reporter=tap --version >/dev/null 2>&1 || exec "$program" "$@"
    # Each reporter needs a destination as soon as there are two.
    case " $* $NODE_OPTIONS " in
    *" --test-reporter-destination"*) ;;
    *" --test-reporter"*) set -- --test-reporter-destination=stdout "$@" ;;
    *) set -- --test-reporter=spec --test-reporter-destination=stdout "$@" ;;
    esac
    junit=${OXHERD_JUNIT-}
    begin_report node
    OXHERD_JUNIT=$junit keeping_code "$program" \
        "--test-reporter=$probe/node_reporter.cjs" "--test-reporter-destination=$report" "$@"
    exit_as_kept '"status":"failed"'
fi

main=${1-}
case $main in */.bin/tap) main=$(readlink -f "$main") ;; esac
case $main in
*/tap/dist/esm/run.mjs)
    # Since version 18, --output-file loses the plan and prints each line twice. TAP=1 overrides any reporter.
    report=${probe%/*}/tap-$$.tap
    TAP=1 keeping_code "$program" "$@" | tee "$report"
    exit_as_kept '^not ok'
    ;;
*/tap/bin/run.js)
    tap=$1
    shift
    case " $*" in *" --output-file"* | *" -o"*) ;; *) set -- "--output-file=${probe%/*}/tap-$$.tap" "$@" ;; esac
    set -- "$tap" "$@"
    ;;
esac
