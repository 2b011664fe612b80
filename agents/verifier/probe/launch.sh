# Stands in for `$name` on PATH, to reach runners that a Makefile or a script starts.
rest=:$PATH:
while case $rest in *":$probe/bin:"*) true ;; *) false ;; esac; do
    rest=${rest%%":$probe/bin:"*}:${rest#*":$probe/bin:"}
done
rest=${rest#:} own=$PATH
PATH=${rest%:}
program=$(command -v "$name") || { echo "$name: command not found" >&2; exit 127; }

if [ "$name" != node ]; then
    case :${PYTHONPATH-}: in *":$probe:"*) ;; *) export PYTHONPATH="$probe${PYTHONPATH:+:$PYTHONPATH}" ;; esac
    exec "$program" "$@"
fi

case " $* ${NODE_OPTIONS-} " in
*"${probe%/*}/junit.xml"*) ;; # it already writes a report
*" --test "*)
    # Each reporter needs a destination as soon as there are two.
    case " $* ${NODE_OPTIONS-} " in
    *" --test-reporter-destination"*) ;;
    *" --test-reporter"*) set -- --test-reporter-destination=stdout "$@" ;;
    *)
        "$program" --test-reporter=tap --version >/dev/null 2>&1 || exec "$program" "$@"
        set -- --test-reporter=spec --test-reporter-destination=stdout "$@"
        ;;
    esac
    [ -n "${NODE_TEST_CONTEXT-}" ] ||
        set -- --test-reporter=tap "--test-reporter-destination=${probe%/*}/node-$$.tap" "$@"
    ;;
*)
    case ${1-} in
    */.bin/tap | */tap/bin/run.js)
        script=$1
        shift
        case " $*" in *" --output-file"* | *" -o"*) ;; *) set -- "--output-file=${probe%/*}/tap-$$.tap" "$@" ;; esac
        set -- "$script" "$@"
        ;;
    */npm | */npx | */npm-cli.js | */npx-cli.js | */yarn | */yarn.js | */pnpm | */c8 | */nyc) PATH=$own ;;
    esac
    ;;
esac
exec "$program" "$@"
