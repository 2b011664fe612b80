# Sourced before a traced check. A tracer is there only if lines in its language are wanted.
oxherd_tracers=$OXHERD_EXCHANGE/coverage
pwd -P >"$OXHERD_EXCHANGE/ran-root"
if [ -e "$oxherd_tracers/python" ]; then
    export PYTHONPATH="$oxherd_tracers/python${PYTHONPATH:+:$PYTHONPATH}"
fi
if [ -e "$oxherd_tracers/node" ]; then
    export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$oxherd_tracers/node/tracer.cjs\""
fi
if [ -e "$oxherd_tracers/go" ] && command -v go >"/dev/null"; then
    command -v go >"$oxherd_tracers/go/program"
    chmod +x "$oxherd_tracers/go/go"
    export PATH="$oxherd_tracers/go:$PATH"
fi
