set -- --init-script "$probe/init.gradle" "$@"
