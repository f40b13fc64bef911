#!/bin/sh
# Stands in for llama-bench. It writes down how it was called, prints $BATCHES batches of two ops,
# and then does as $THEN says. $SEEN is the folder for its notes.
printf '%s\0' "$@" >"$SEEN/arguments"
printf '%s\0' "$GGML_HEXAGON_OPFILTER" "$ADSP_LIBRARY_PATH" >"$SEEN/variables"

batch() {
    line="ggml-hex: HTP0 profile-op"
    op="$line ADD|a x b -> c|64:1 x 64:1 -> 64:1|f32 x f32 -> f32|4:256 x 4:256 -> 4:256|----"
    echo "$STAMP$line OPBATCH|----|n-ops 2|----|----|----|usec 30 cycles 60000 start ${1}00000 mhz 2000.0"
    echo "$STAMP$op|usec 10 cycles 20000 start ${1}01000 mhz 2000.0"
    echo "$STAMP$op|usec 10 cycles 20000 start ${1}30000 mhz 2000.0"
}

echo "ggml-hex: Hexagon Arch version v79" >&2
printf 'generated '
count=0
while [ $((count += 1)) -le "${BATCHES:-3}" ]; do batch $count >&2; done
echo text

case $THEN in
    crash)
        printf 'ggml-hex: HTP0 profile-op ADD|cut|usec 1' >&2
        # shellcheck disable=SC3045 # Every shell that the tests use has it.
        ulimit -c 0
        kill -s SEGV $$
        ;;
    fail) exit 7 ;;
    hang)
        trap '' INT TERM
        sleep 600 &
        echo $$ $! >"$SEEN/pids.new" && mv "$SEEN/pids.new" "$SEEN/pids"
        until [ -e "$SEEN/go-on" ]; do sleep 0.05; done
        batch $count >&2
        true >"$SEEN/went-on"
        wait
        ;;
esac
