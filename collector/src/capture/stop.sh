# shellcheck shell=dash
# Ends a program with all that it started. Written for dash, mksh and busybox alike.

# A zombie does not count.
alive() {
    kill -0 "$1" || return
    stat=
    read -r stat <"/proc/$1/stat"
    case $stat in *") Z "*) return 1 ;; esac
}

nap() { sleep "$1" || sleep 1; }

# Waits up to $2 tenths of a second for process $1 to end.
gone() {
    left=$2
    while alive "$1"; do
        [ $((left -= 1)) -ge 0 ] || return
        nap 0.1
    done
}

# Sends signal $1 to the group that $2 leads, or else to its tree.
send() {
    kill -s "$1" -- "-$2" && return
    for child in $(pgrep -P "$2"); do send "$1" "$child"; done
    kill -s "$1" "$2"
}

# Ends what is left of a group after its leader $1, and whatever has tag $2 in its environment.
sweep() {
    kill -s KILL -- "-$1"
    [ "$2" ] || return
    grep -l "$2" /proc/[0-9]*/environ | while read -r file; do
        file=${file#/proc/}
        kill -s KILL "${file%/*}"
    done
}

# llama.cpp prints its timings when it is interrupted, so that comes first.
halt_program() {
    for signal in INT TERM KILL; do
        send $signal "$1"
        gone "$1" 10 && break
    done
    sweep "$1"
}
