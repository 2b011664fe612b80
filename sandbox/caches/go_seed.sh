# Copies the entries that this project's builds would look up from the Go cache $1 to $GOCACHE.
# With -n Go builds and runs nothing, but it still works out the key of each step, and is told to print it.
users=$1
shift
# Go does not notice an edit to a C file outside its package, so the user's cache may be out of date for one.
[ -z "$(git ls-files -- "$@")" ] || exit 0

keys() {
    git ls-files go.mod '*/go.mod' | grep -v testdata/ | head -n 20 | while read -r module; do
        for step in test vet; do
            (cd "./${module%go.mod}" && GOCACHE=$users GODEBUG=gocachehash=1,goindex=0 go "$step" -n ./... 2>&1)
        done
    done | grep '^HASH' | grep -oE '[0-9a-f]{64}$' | sort -u
}

# An entry is the file KEY-a, whose third word names the file OUTPUT-d.
entries=$(keys | sed -E 's,^(..).*,\1/&-a,' | (cd "$users" && xargs ls 2>/dev/null))
[ -n "$entries" ] || exit 0
mkdir -p "$GOCACHE"
cd "$users" || exit
outputs=$(echo "$entries" | xargs cat | cut -d ' ' -f 3 | sed -nE 's,^([0-9a-f]{2})[0-9a-f]{62}$,\1/&-d,p' | sort -u)
printf '%s\n' "$outputs" "$entries" | tar -cf - -T - | tar -xmf - --no-same-owner -C "$GOCACHE"
