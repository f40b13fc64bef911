#!/bin/sh
# Stands in for adb, as its documentation describes it. $DEVICES lists SERIAL=STATE. $LINK is `old` for a
# device without the shell protocol, `windows` for a host that adds carriage returns, and `short` for a
# link that loses the end of the first run's stream.
serial=
[ "$1" = -s ] && { serial=$2; shift 2; }
verb=$1
shift
if [ "$verb" = devices ]; then
    echo "List of devices attached"
    for device in $DEVICES; do printf '%s\t%s\n' "${device%=*}" "${device#*=}"; done
    exit
fi

refuse() { echo "adb: $1" >&2; exit 1; }
case "$serial: $DEVICES" in
    ": ") refuse "no devices/emulators found" ;;
    ": "*" "*) refuse "more than one device/emulator" ;;
    *=unauthorized) refuse "device unauthorized." ;;
    :* | *" $serial="*) ;;
    *) refuse "device '$serial' not found" ;;
esac
[ "$verb" = shell ] || { echo "$verb" >>"$SEEN/adb"; exit; }

# adb joins its arguments without quoting, and the device has an environment of its own.
device() { env -i PATH="$DEVICE_PATH" SEEN="$SEEN" GGML_HEXAGON_NHMX=0 sh -c "$*"; }
returns() { sed "s/\$/$(printf '\r')/"; }
case $LINK:$* in
    old:*) device "$@" 2>&1 | returns ;;
    windows:*) { device "$@" 2>&3 | returns >&4; } 3>&1 | returns >&2 ;;
    short:*"&& supervise"*) device "$@" | { head -c 500; cat >/dev/null; } ;;
    *) device "$@" ;;
esac 4>&1
