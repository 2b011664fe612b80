# Sourced before a traced check. A tracer is there only if lines in its language are wanted.
oxherd_tracers=$OXHERD_EXCHANGE/coverage
pwd -P >"$OXHERD_EXCHANGE/ran-root"
if [ -e "$oxherd_tracers/python" ]; then
    export PYTHONPATH="$oxherd_tracers/python${PYTHONPATH:+:$PYTHONPATH}"
fi
if [ -e "$oxherd_tracers/node" ]; then
    export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$oxherd_tracers/node/tracer.cjs\""
fi
for oxherd_name in node go; do
    if [ -e "$oxherd_tracers/$oxherd_name" ] && command -v "$oxherd_name" >"$oxherd_tracers/$oxherd_name/program"; then
        chmod +x "$oxherd_tracers/$oxherd_name/$oxherd_name"
        export PATH="$oxherd_tracers/$oxherd_name:$PATH"
    fi
done
