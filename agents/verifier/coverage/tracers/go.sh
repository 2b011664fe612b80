#!/bin/sh
# Stands in for `go` on PATH, and has `go test` write a profile of the changed packages alone.
here=${0%/*}
exchange=${here%/coverage/go}
read -r program <"$here/program"
read -r packages <"$here/wanted"

case " $* ${GOFLAGS-} " in
" test"*" -cover"* | " test"*" --cover"* | " test"*" -c "* | " test"*" -fuzz"* | " test"*" -C"*)
    : >"$exchange/ran-go-unseen" # the project's own coverage is left as it is
    ;;
" test "*)
    shift
    : >"$exchange/ran-go-$$"
    set -- test "-coverpkg=$packages" "-coverprofile=$exchange/ran-go-$$" "$@"
    ;;
" run "* | " install "* | " -C"* | " build"*" -o"*) : >"$exchange/ran-go-unseen" ;;
esac
exec "$program" "$@"
