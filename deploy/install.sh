#!/bin/bash
# Install edge as a service on 64-bit Raspberry Pi OS. Running it again upgrades, and keeps rig.toml.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
Usage: sudo deploy/install.sh [OPTION]...
  --uninstall   Undo the installation. Recordings and an edited rig.toml stay.
  --user NAME   Run the service as NAME, not as the user who called sudo.
  --wheels DIR  Install from these wheels, with no network.
  --models DIR  Take the face-finding networks from here, with no network.
  --root DIR    Put everything under DIR, and leave the running system alone.
END
}

fail() {
    echo "install.sh: $1" >&2
    exit "${2:-1}"
}

on_system() { [[ -n $root ]] || "$@"; }

as_user() {
    local switch=(runuser -u "$user" --)
    [[ $user != "$(id -un)" ]] || switch=()
    "${switch[@]}" env -u XDG_CACHE_HOME HOME="$root$home" "$@"
}

check() {
    [[ -n $user ]] || fail "Run it with sudo from the operator's account, or name that account with --user." 2
    home=$(getent passwd "$user" | cut -d: -f6) || fail "There is no user $user." 2
    [[ $user$home =~ ^[A-Za-z0-9_./-]+$ ]] || fail "The unit cannot hold the name $user or the home $home." 2
    [[ -z $wheels || -d $wheels ]] || fail "--wheels: $wheels is not a folder." 2
    [[ -z $models ]] || compgen -G "$models/*.tflite" >/dev/null || fail "--models: $models has no networks." 2
    [[ $(getconf LONG_BIT) == 64 ]] || fail "This system is 32-bit. Install the 64-bit Raspberry Pi OS."
    python3 -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        fail "It needs Python 3.11 or newer with venv: sudo apt install python3-venv"
}

install_program() {
    # A system upgrade may bring another Python, which the old environment cannot serve.
    "$venv/bin/python" -m pip --version &>/dev/null || python3 -m venv --clear "$venv"
    local pip=("$venv/bin/python" -m pip install --quiet --constraint "$checkout/constraints.txt")
    if [[ -n $wheels ]]; then
        pip+=(--no-index --find-links "$wheels")
        "${pip[@]}" 'face-edge[leds]'
        "${pip[@]}" --force-reinstall --no-deps face-edge
    else
        # A copy, so that building leaves no files of root's in the checkout.
        copy=$(mktemp -d)
        trap 'rm -rf "$copy"' EXIT
        cp -R "$checkout"/{pyproject.toml,README.md,LICENSE,edge,models} "$copy"
        "${pip[@]}" "${copy}[leds]"
    fi
    # lgpio has no ARM wheel for Python 3.13. Borrow apt's, and none of apt's other packages.
    local lgpio=("$root"/usr/lib/python3/dist-packages/{,_}lgpio.*)
    if [[ -e ${lgpio[0]} ]]; then
        ln -sf "${lgpio[@]}" "$("$venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')"
    else
        echo "For the LEDs, run \`sudo apt install python3-lgpio\` and then this installer again." >&2
    fi
    mkdir -p "${command%/*}"
    ln -sfn /opt/edge/venv/bin/edge "$command"
}

install_models() {
    [[ -d $root$home ]] || install -d -o "$user" "$root$home"
    if [[ -n $models ]]; then
        as_user mkdir -p "$root$home/.cache/face-edge/models"
        install -o "$user" -m 644 "$models"/*.tflite "$root$home/.cache/face-edge/models"
    fi
    as_user "$venv/bin/edge" models >/dev/null
}

join_groups() {
    for group in video dialout gpio; do
        if getent group "$group" >/dev/null && [[ " $(id -nG "$user") " != *" $group "* ]]; then
            gpasswd --add "$user" "$group"
            echo "$user $group" >>"$joined"
        fi
    done
}

install_service() {
    [[ -e $config ]] || install -D -m 644 "$checkout/hardware/rig.toml" "$config"
    install -D -m 644 "$checkout/deploy/70-edge.rules" "$rules"
    mkdir -p "${unit%/*}"
    sed "s|@USER@|$user|g; s|@HOME@|$home|g" "$checkout/deploy/edge.service" >"$unit"
    systemctl --root="${root:-/}" --quiet enable edge.service
    on_system reload
    on_system systemctl restart --no-block edge.service
}

reload() {
    systemctl daemon-reload
    udevadm control --reload
    udevadm trigger --subsystem-match=tty --subsystem-match=usb-serial
}

uninstall() {
    if [[ -e $unit ]]; then
        on_system systemctl stop edge.service
        systemctl --root="${root:-/}" --quiet disable edge.service
    fi
    if [[ -e $joined ]]; then
        while read -r member group; do gpasswd --delete "$member" "$group" || true; done <"$joined"
    fi
    if cmp -s "$config" "$checkout/hardware/rig.toml"; then
        rm "$config"
        rmdir --ignore-fail-on-non-empty "${config%/*}"
    fi
    [[ $(readlink "$command") != /opt/edge/* ]] || rm "$command"
    rm -rf "$unit" "$rules" "$venv" "$joined"
    [[ ! -d ${venv%/*} ]] || rmdir --ignore-fail-on-non-empty "${venv%/*}"
    on_system reload
    echo "edge is removed. Recordings, an edited rig.toml and ~/.cache/face-edge are left."
}

checkout=$(dirname "$(dirname "$(realpath "$0")")")
user=${SUDO_USER:-} root='' wheels='' models='' undo=''
while (($#)); do
    case $1 in
    --uninstall) undo=yes ;;
    --user | --root | --wheels | --models)
        [[ -n ${2:-} ]] || fail "$1 needs a value." 2
        declare "${1#--}=$2"
        shift
        ;;
    -h | --help) usage && exit ;;
    *) usage >&2 && fail "Unknown option $1." 2 ;;
    esac
    shift
done
[[ -z $root ]] || root=$(realpath -m "$root")
[[ -n $root || $EUID == 0 ]] || fail "Run it with sudo." 2

venv=$root/opt/edge/venv
joined=$root/opt/edge/joined-groups
command=$root/usr/local/bin/edge
config=$root/etc/edge/rig.toml
unit=$root/etc/systemd/system/edge.service
rules=$root/etc/udev/rules.d/70-edge.rules

if [[ -n $undo ]]; then
    uninstall
else
    check
    install_program
    install_models
    on_system join_groups
    install_service
    echo "edge is installed. Name your devices in $config, then: sudo systemctl restart edge; edge doctor"
fi
