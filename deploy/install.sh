#!/bin/bash
# Install edge as a service on 64-bit Raspberry Pi OS. Running it again upgrades, and keeps rig.toml.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
Usage: sudo deploy/install.sh [OPTION]...
  --uninstall   Undo the installation. Recordings and an edited rig.toml stay.
  --user NAME   Run the service as NAME, not as the user who called sudo.
  --wheels DIR  Take Python and the libraries from here, with no network. deploy/bundle.sh fills it.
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
    [[ -z $wheels || -f $wheels/python.tar.gz ]] || has_python ||
        fail "--wheels: $wheels has no python.tar.gz. Fill the folder with deploy/bundle.sh." 2
}

has_python() { "$python" -c 'import ensurepip' 2>/dev/null; }

# The service cannot use the system's Python, which is of another version, nor one in root's home.
install_python() {
    has_python && return
    set_aside "$python_home"
    if [[ -n $wheels ]]; then
        mkdir -p "$python_home"
        tar --extract --no-same-owner --file "$wheels/python.tar.gz" --directory "$python_home"
    else
        "$checkout/deploy/fetch-python.sh" "$python_home"
    fi
    has_python || fail "The Python in $python_home does not run here. Is it for another kind of processor?"
    # The service cannot write here, and would compile the standard library at every start.
    "$python" -m compileall -qq -j 0 -x /test/ "$python_home/lib" || true
    chmod -R a+rX "$python_home"
}

# What is replaced stays until its successor works, so that a failed upgrade leaves a working rig.
set_aside() {
    replaced+=("$1")
    [[ -e $1.before ]] || [[ ! -e $1 ]] || mv "$1" "$1.before"
    rm -rf "$1"
}

put_back() {
    for folder in "${replaced[@]}"; do
        rm -rf "$folder"
        [[ ! -e $folder.before ]] || mv "$folder.before" "$folder"
    done
    rm -rf "$copy"
}

pip_install() {
    local source=()
    [[ -z $wheels ]] || source=(--no-index --find-links "$wheels")
    "$venv/bin/python" -m pip install --quiet --no-cache-dir --disable-pip-version-check "${source[@]}" \
        --constraint "$checkout/constraints.txt" "$@"
}

install_program() {
    if [[ -e $venv.before ]] || ! grep -qsx "home = $python_home/bin" "$venv/pyvenv.cfg" ||
        ! "$venv/bin/python" -m pip --version &>/dev/null; then
        set_aside "$venv"
        "$python" -m venv "$venv"
    fi
    if [[ -n $wheels ]]; then
        pip_install 'face-edge[leds]'
        pip_install --force-reinstall --no-deps face-edge
    else
        # A copy, so that building leaves no files of root's in the checkout.
        copy=$(mktemp -d)
        cp -R "$checkout"/{pyproject.toml,README.md,LICENSE,edge,models} "$copy"
        pip_install "${copy}[leds]"
    fi
    "$venv/bin/edge" --version >/dev/null
    keep_extras
    replaced=()
    rm -rf "$venv.before" "$python_home.before"
    mkdir -p "${command%/*}"
    ln -sfn /opt/edge/venv/bin/edge "$command"
}

# The optional libraries that the operator had added to an environment that was replaced.
keep_extras() {
    for library in pylsl pyarrow distributed; do
        compgen -G "$venv.before/lib/*/site-packages/$library" >/dev/null || continue
        pip_install "$library" ||
            echo "$library was installed before. Add it again: sudo $venv/bin/pip install $library" >&2
    done
}

# PYPI=1 builds lgpio's C library into the module. Its code predates C23, which newer compilers assume.
install_lgpio() {
    pip_install --requirement "$checkout/deploy/lgpio-build.txt" &&
        PYPI=1 CC=cc CFLAGS='-O2 -std=gnu17' PATH=$venv/bin:$PATH \
            pip_install --no-build-isolation --requirement "$checkout/deploy/lgpio.txt"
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
    install -D -m 644 "$checkout/deploy/edge-uvcvideo.conf" "$camera_options"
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
    rm -rf "$unit" "$rules" "$camera_options" "$joined" {"$venv","$python_home"}{,.before}
    [[ ! -d ${venv%/*} ]] || rmdir --ignore-fail-on-non-empty "${venv%/*}"
    on_system reload
    echo "edge is removed. Recordings, an edited rig.toml and ~/.cache/face-edge are left."
}

checkout=$(dirname "$(dirname "$(realpath "$0")")")
user=${SUDO_USER:-} root='' wheels='' models='' undo='' copy='' replaced=()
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

python_home=$root/opt/edge/python
python=$python_home/bin/python$(cat "$checkout/.python-version")
venv=$root/opt/edge/venv
joined=$root/opt/edge/joined-groups
command=$root/usr/local/bin/edge
config=$root/etc/edge/rig.toml
unit=$root/etc/systemd/system/edge.service
rules=$root/etc/udev/rules.d/70-edge.rules
camera_options=$root/etc/modprobe.d/edge-uvcvideo.conf

if [[ -n $undo ]]; then
    uninstall
else
    check
    trap put_back EXIT
    install_python
    install_program
    install_lgpio || echo "The LEDs will stay off: lgpio could not be built." \
        "Run \`sudo apt install gcc libc6-dev\`, and then this installer again." >&2
    install_models
    on_system join_groups
    install_service
    echo "edge is installed. Name your devices in $config, then: sudo systemctl restart edge; edge doctor"
fi
