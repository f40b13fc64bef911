# shellcheck shell=dash
# The device's side of a capture. The host sets $mark, which starts each line that is meant for it,
# and $run, the folder for this run's files. Nothing may depend on the exit status: old adb drops it.

# Standard output carries the log, descriptor 4 the program's standard output.
exec 4>&2 2>/dev/null

# `halt_program` sets this.
signal=

# shellcheck disable=SC2154 # The host sets it.
say() { echo "$mark $*"; }

temperatures() {
    for zone in /sys/class/thermal/thermal_zone*; do
        read -r kind <"$zone/type" && read -r heat <"$zone/temp" && say zone "$kind $heat"
    done
}

has_room() { printf %8192s . >"$run/room" && true >"$run/room"; }

boot() { cat /proc/sys/kernel/random/boot_id; }

# Checks folder $1 and program $2, and makes the run's folder, named $3.
probe() {
    say hello
    say echo >&4
    cd "$1" || { say lacks folder; return; }
    case $2 in
        */*) [ -f "$2" ] && [ -x "$2" ] ;;
        *) command -v "$2" >/dev/null ;;
    esac || { say lacks program; return; }
    say soc "$(getprop ro.soc.model || cat /sys/devices/soc0/machine)"
    temperatures
    for run in "$PWD/$3" "${TMPDIR:-/tmp}/$3"; do
        mkdir -m 700 "$run" || continue
        has_room && true >"$run/log" && true >"$run/out" && { say run "$run"; return; }
        rm -r "$run"
    done
    say lacks room
}

# $merged is set where the link has one stream for both outputs.
greet() {
    say hello
    [ "$merged" ] || say hello >&4
}

finish() {
    temperatures
    # shellcheck disable=SC2046 # Splitting drops the spaces that some versions of wc print.
    say end "$1 ${2:-none}" $(wc -c <"$run/log") $(wc -c <"$run/out")
}

# Waits for what is left of the group that $1 led: a filter may still hold the last lines. It fails after
# 10 seconds without new output, or a minute in all.
linger() {
    quiet=0 rounds=0 sizes=
    while grep -qs ") [^Z] [0-9]* $1 " /proc/[0-9]*/stat; do
        [ "$why" = ended ] && [ $((quiet += 1)) -le 50 ] && [ $((rounds += 1)) -le 300 ] || return
        nap 0.2
        was=$sizes sizes=$(wc -c "$run/log" "$run/out")
        [ "$sizes" = "$was" ] || quiet=0
    done
}

# Runs `launch`, which the host defines. The program writes to files, so no link can hold it up.
supervise() {
    greet
    why=ended
    trap "why=stopped" HUP INT TERM PIPE
    out=out
    [ "$merged" ] && out=log
    for name in $(env | grep -o "^GGML_HEXAGON_[A-Z0-9_]*"); do unset "$name"; done
    ulimit -c unlimited
    detach=
    # shellcheck disable=SC2034 # `launch` reads it.
    command -v setsid >/dev/null && detach=setsid
    exec 3<&0
    launch <&3 >>"$run/$out" 2>>"$run/log" 3<&- 4>&- &
    program=$!
    tail -c +1 -f "$run/log" &
    log_tail=$!
    tail -c +1 -f "$run/out" >&4 &
    out_tail=$!
    echo $program $$ $log_tail $out_tail "$(boot)" >"$run/pids"
    link=$$
    alive $PPID && link=$PPID
    while alive $program; do
        alive $log_tail && alive $link || why=stopped
        has_room || why=full
        if [ $why = ended ]; then nap 0.5; else halt_program $program; break; fi
    done
    wait $program
    status=$?
    # A signal that came after the program's end cut nothing short.
    [ "$signal" ] || if linger $program; then why=ended; else why=outlived; fi
    sweep $program
    has_room || why=full
    echo $why $status >"$run/status"
    # Time for the followers to catch up. The host fetches what they miss.
    nap 0.1
    kill -s KILL $log_tail $out_tail
    wait
    finish $why $status
}

# Stops the run if it still goes on, and sends the log from byte $1 and the output from byte $2.
fetch() {
    greet
    read -r program supervisor log_tail out_tail booted <"$run/pids"
    # After a reboot those numbers belong to others.
    if [ "$program" ] && [ "$booted" = "$(boot)" ]; then
        alive "$program" && halt_program "$program"
        gone "$supervisor" 30
        [ -f "$run/status" ] || kill -s KILL "$log_tail" "$out_tail"
    fi
    read -r why status <"$run/status"
    [ "$signal" ] && why=stopped
    tail -c "+$1" "$run/log"
    tail -c "+$2" "$run/out" >&4
    finish "${why:-stopped}" "$status"
}

remove() {
    say hello
    rm -rf "$run" && say removed
}
