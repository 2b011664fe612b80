# Runs one package's tests, in its folder: only the chosen ones, and again after each crash.
probe=${0%/*}
if [ -e "$probe/go-selection" ]; then
    here=$(pwd -P)/ root=$(cat "${probe%/*}/root")/ chosen=
    while IFS='	' read -r pattern folder; do
        if [ "$root${folder:+$folder/}" = "$here" ]; then chosen=$pattern; fi
    done <"$probe/go-selection"
    [ -n "$chosen" ] || exit 0
    case " $* " in *" -test.run="*) ;; *) set -- "$@" "-test.run=$chosen" ;; esac
fi

skip= failed=0 log=$(mktemp)
for word; do
    case $word in -test.skip=*) skip=${word#*=} ;; esac
done
while :; do
    { "$@" ${skip:+"-test.skip=$skip"} 2>&1; echo $? >"$log.code"; } | tee "$log"
    [ "$(cat "$log.code")" = 0 ] && break
    failed=1
    tr -d '\026' <"$log" >"$log.text"
    grep -qx FAIL "$log.text" && break
    ended=$(sed -En 's/^--- (PASS|FAIL|SKIP): ([^ /]+) .*/\2/p' "$log.text")
    # A test that ends the process outright is not reported as failed. It is the last that started.
    last=$(sed -En 's/^=== (RUN|CONT) +([^ /]+).*/\2/p' "$log.text" | tail -n 1)
    [ -n "$last" ] || exit 1
    sed -n '/^panic: /q; p' "$log.text" | tail -n 3 | grep -q '^ *--- FAIL' || ended="$ended $last"
    skip="${skip:+$skip|}^($(echo $ended | tr ' ' '|'))\$"
done
[ "$failed" = 0 ] || echo "oxherd: every test had its turn"
exit "$failed"
