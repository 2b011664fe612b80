# Has `go test` write its events to a report, and shows them as the text that it would have printed.
if [ "${1-}" = -C ] && [ "${3-}" = test ]; then cd "$2" && shift 2; fi
[ "${1-}" = test ] || exec "$program" "$@"
case " $* " in
*" -c "* | *" -n "* | *" -h "* | *" -help "* | *" -list"[\ =]* | *" -bench"[\ =]* | *" -fuzz"[\ =]*) exec "$program" "$@" ;;
esac
shift
if [ "${1-}" = -C ]; then cd "$2" && shift 2; fi
for word; do
    shift
    case $word in -failfast | --failfast | -failfast=* | -test.failfast) ;; *) set -- "$@" "$word" ;; esac
done
if [ -e "$probe/lenient" ] || [ -e "$probe/go-selection" ]; then
    set -- -exec "sh '$probe/go_package.sh'" "$@"
fi

as_text() {
    case " $* " in
    *" -json "*) cat; return ;;
    *" -v "*) noise='^$' ;;
    *) noise='^ *(=== |--- PASS|--- SKIP|PASS\\n)' ;;
    esac
    sed -E -e '/^\{/!b' -e '/"Output":"/!d' -e 's/.*"Output":"(([^"\\]|\\.)*)".*/\1/' -e "/$noise/d" \
        -e 's/\\n$//; s/\\t/	/g; s/\\u003c/</g; s/\\u003e/>/g; s/\\u0026/\&/g; s/\\(["\\])/\1/g'
}

begin_report go
keeping_code "$program" test -json "$@" | tee "$report" | counting '"Action":"(pass|fail|skip)".*"Test"' | as_text "$@"
exit_as_kept '"Action":"fail"'
