# A script may have set PYTHONPATH afresh.
case :${PYTHONPATH-}: in *":$probe:"*) ;; *) export PYTHONPATH="$probe${PYTHONPATH:+:$PYTHONPATH}" ;; esac
