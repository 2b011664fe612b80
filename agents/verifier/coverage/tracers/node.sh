#!/bin/sh
# Stands in for `node` on PATH, for a script that sets NODE_OPTIONS to something of its own.
here=${0%/*}
read -r program <"$here/program"
case ${NODE_OPTIONS-} in
*"$here/tracer.cjs"*) ;;
*) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$here/tracer.cjs\"" ;;
esac
exec "$program" "$@"
