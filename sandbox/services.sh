# Starts a project's services, runs the command, and removes the files that the services made.
# Arguments: the file that holds the command, the three folders in which a service may leave files, "own" or
# "shared" for the loopback, and then each service's start and ready.
shell=${BASH:-sh} command=$1 tmp=$2 home=$3 sockets=$4 loopback=$5
state=$tmp/.oxherd-services
shift 5

list_files() {
    for folder in "$tmp" "$home" "$sockets"; do
        ls -A "$folder" | while IFS= read -r name; do printf '%s/%s\n' "$folder" "$name"; done
    done
    git -c core.quotePath=false ls-files --others --directory 2>/dev/null
}

# So each command meets a new database, and none of it is taken for a coder's work.
tidy() {
    [ ! -f "$state/made" ] || while IFS= read -r made; do rm -rf -- "$made" 2>/dev/null; done <"$state/made"
}

note_new_files() {
    list_files | grep -vxFf "$state/before" >"$state/made"
}

give_up() {
    note_new_files
    tail -n 30 "$state/log" "$state/answer" 2>/dev/null | grep -v '^==> ' >&2
    echo "[oxherd: the service \`$start\` $1. See [[services]] in oxherd.toml.]" >&2
    : >"$OXHERD_EXCHANGE/service-failed"
    tidy
    exit 125
}

is_ready() {
    if [ -n "$ready" ]; then "$shell" -c "$ready" >"$state/answer" 2>&1 </dev/null; else [ -s "$ended" ]; fi
}

check_start() {
    [ ! -s "$ended" ] || [ "$(cat "$ended")" = 0 ] || give_up "exited with $(cat "$ended")"
}

is_in_a_script() {
    case $(readlink "/proc/$(cat "$state/pid")/exe" 2>/dev/null) in */sh | */bash | */dash) ;; *) false ;; esac
}

tidy
rm -rf "$state"
mkdir "$state"
{ list_files; echo "$state"; } >"$state/before"
while [ $# -gt 0 ]; do
    start=$1 ready=$2 ended=$state/ended-$#
    shift 2
    if [ "$loopback" = shared ] && is_ready; then
        give_up "was not started, since \`$ready\` already passes: the tests would use a server of yours"
    fi
    ( ("$shell" -c "$start" & echo $! >"$state/pid"; wait $!; echo $? >"$ended") >"$state/log" 2>&1 </dev/null & )
    deadline=$(($(date +%s) + 90))
    until is_ready; do
        check_start
        [ "$(date +%s)" -lt "$deadline" ] || give_up "was not ready after 90 s"
        sleep 0.05
    done
    # A script often makes its database after the server has begun to answer.
    deadline=$(($(date +%s) + 5))
    while [ ! -s "$ended" ] && is_in_a_script && [ "$(date +%s)" -lt "$deadline" ]; do sleep 0.05; done
    check_start
done
note_new_files

"$shell" "$command"
code=$?
tidy
exit "$code"
