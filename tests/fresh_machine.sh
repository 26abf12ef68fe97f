#!/bin/bash
# SPDX-License-Identifier: Apache-2.0
# Follows the README, and each way of installing, as an ordinary user of a clean Debian root.
set -euo pipefail
repository=$(dirname "$(dirname "$(realpath "$0")")")

usage="usage: sudo tests/fresh_machine.sh [OPTION...] 12|13 FOLDER [STAGE...]

Tries the last commit in clean Debian roots, which it makes in FOLDER and leaves there.
A later run in the same FOLDER goes on with them. The stages, by default all, are:

  demo     ./bootstrap demo, in a clone from a git URL
  test     ./bootstrap test
  install  ./bootstrap install and cmake --install; deletes the clone, then tries both
  deb      tries the package that 'install' made, in a root without the build's packages

  --mirror URL      the Debian mirror, in place of debootstrap's own choice
  --copy PATH       a file or folder that new roots need, such as a proxy's certificate
  --package NAME    another package for new roots
  --env NAME=VALUE  a variable for the user's commands"

user=tester
home=/home/$user
checkout="$home/my work/bystander"
origin=/srv/bystander.git
mirror=() copies=(/etc/resolv.conf /etc/hosts) variables=()
packages=sudo,git,ca-certificates

say() {
    echo "fresh_machine: $*" >&2
}

fail() {
    say "$1"
    exit "${2-1}"
}

# enter ROOT USER COMMAND...
# Mounts exist only in the command's own namespace and end with it, as do its processes. None of
# them shows a folder of the host, so nothing that is deleted, here or later, can lie outside ROOT.
enter() {
    # shellcheck disable=SC2016 # The inner shell expands them.
    unshare --mount --propagation private --pid --fork --kill-child sh -ec '
        mount --bind "$0" "$0"
        mount -t proc proc "$0/proc"
        mount -t devpts -o newinstance,ptmxmode=666 devpts "$0/dev/pts"
        mount -t tmpfs tmpfs "$0/dev/shm"
        chroot "$0" "$@"' \
        "$1" setpriv --reuid "$2" --regid "$2" --init-groups --reset-env \
        env LANG=C.UTF-8 "${variables[@]}" "${@:3}" </dev/null
}

# as_user ROOT FUNCTION [ARGUMENT...] runs one of the user_* functions.
as_user() {
    local definitions
    definitions=$(declare -p checkout origin && declare -f say fail "${user_functions[@]}")
    enter "$1" "$user" bash -euo pipefail -c "$definitions"$'\n''cd; "$@"' user "${@:2}"
}

make_clean_root() {
    local root=$folder/clean
    say "making a Debian $release root"
    debootstrap --variant=minbase --include="$packages" "$suite" "$root" "${mirror[@]}" \
        >"$folder/debootstrap.log" || fail "debootstrap failed; see $folder/debootstrap.log" 3
    cp -RL --parents --remove-destination -- "${copies[@]}" "$root"
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d" # No package may start a service.
    chmod +x "$root/usr/sbin/policy-rc.d"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/scratch"
    echo "127.0.1.1 $HOSTNAME" >>"$root/etc/hosts"
    echo "$user ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/$user"
    enter "$root" root sh -ec "update-ca-certificates >/dev/null; useradd -m -s /bin/bash $user"
    echo "$release" >"$folder/release"
}

# Gives the builder's root the last commit.
prepare_builder() {
    [[ -d $builder ]] || cp -a "$folder/clean" "$builder"
    git -c safe.directory="$repository" -C "$repository" bundle create -q "$builder/srv/bundle" HEAD
    enter "$builder" root install -d -o "$user" -g "$user" "$origin"
    as_user "$builder" user_clone
}

user_clone() {
    [[ -f $origin/HEAD ]] || git init -q --bare --initial-branch=main "$origin"
    git -C "$origin" fetch -q /srv/bundle +HEAD:main
    if [[ -d $checkout ]]; then
        git -C "$checkout" fetch -q
        git -C "$checkout" reset -q --hard origin/main
    else
        git clone -q "file://$origin" "$checkout"
    fi
}

user_bootstrap() {
    cd "$checkout"
    ./bootstrap "$@"
    [[ -z $(git status --porcelain) ]] || fail "./bootstrap $1 has changed the checkout"
}

user_install() {
    rm -rf --one-file-system "by bootstrap" "by cmake" packages
    user_bootstrap install
    user_bootstrap install "$HOME/by bootstrap"
    cmake --install build --prefix "$HOME/by cmake" >/dev/null
    user_bootstrap deb
    mkdir "$HOME/packages"
    cp build/*.deb "$HOME/packages"
    cd
    rm -rf --one-file-system "$checkout"
    user_try bystander
    user_try "$HOME/by bootstrap/bin/bystander"
    user_try "$HOME/by cmake/bin/bystander"
}

user_install_deb() {
    ! command -v cc cmake ghdl verilator riscv64-unknown-elf-gcc || fail "this root is not clean"
    sudo apt-get -qq update
    sudo DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends \
        /srv/*.deb >/dev/null
    user_try bystander
    # What it recommends serves the remaining commands.
    sudo DEBIAN_FRONTEND=noninteractive apt-get -qq satisfy -y --no-install-recommends \
        "$(dpkg-query -W -f '${Recommends}' bystander)" >/dev/null
    bystander doctor
    bystander report verilator -o report.html
    bystander rtl --language verilog -o observer
    sudo apt-get -qq purge -y bystander >/dev/null
    [[ ! -e /usr/lib/bystander ]] || fail "the package leaves files behind"
}

# Runs the starter suite in a new folder, then a short form of it under both simulators.
user_try() {
    say "trying $1"
    cd "$(mktemp -d "$HOME/any folder XXXX")"
    "$1" init "my suite"
    "$1" run "my suite/bench.suite" -o whole
    sed -i 's/LENGTH=[^ ]*/LENGTH={4}/; /expect/d' "my suite/bench.suite"
    for sim in verilator ghdl; do
        "$1" run "my suite/bench.suite" --sim "$sim" -o "$sim"
    done
    grep -qE ',benchmarked_code,[1-9]' verilator/summary.csv || fail "nothing was timed"
    diff verilator/summary.csv ghdl/summary.csv || fail "the simulators disagree"
}
user_functions=(user_clone user_bootstrap user_install user_install_deb user_try)

run_stage() {
    case $1 in
    demo | test)
        prepare_builder
        as_user "$builder" user_bootstrap "$1"
        ;;
    install)
        prepare_builder
        as_user "$builder" user_install
        ;;
    deb)
        local root debs=("$builder$home"/packages/*.deb)
        [[ -f ${debs[0]} ]] || fail "there is no package yet; run the install stage first" 2
        root=$(mktemp -d "$folder/deb-XXXX")
        cp -a "$folder/clean/." "$root"
        cp "${debs[@]}" "$root/srv"
        as_user "$root" user_install_deb
        ;;
    esac
}

while [[ ${1-} == -* ]]; do
    case $1:${2+given} in
    --mirror:given) mirror=("$2") ;;
    --copy:given) copies+=("$(realpath -se -- "$2")") ;;
    --package:given) packages+=,$2 ;;
    --env:given) variables+=("$2") ;;
    -h:* | --help:*) echo "$usage" && exit ;;
    *) fail "$usage" 2 ;;
    esac
    shift 2
done
case ${1-}:${2:+given} in
12:given) suite=bookworm ;;
13:given) suite=trixie ;;
*) fail "$usage" 2 ;;
esac
release=$1
folder=$(realpath -m -- "$2")
builder=$folder/builder
shift 2
(($#)) || set -- demo test install deb
for stage in "$@"; do
    [[ $stage =~ ^(demo|test|install|deb)$ ]] || fail "there is no stage '$stage'"$'\n'"$usage" 2
done
((EUID == 0)) || fail "making a root takes root's rights; run this with sudo" 2
command -v debootstrap >/dev/null || fail "there is no debootstrap: apt install debootstrap" 3

umask 022
if [[ -f $folder/release && -d $folder/clean ]]; then
    [[ $(<"$folder/release") == "$release" ]] || fail "$folder holds another release" 2
else
    [[ ! -e $folder || -z $(ls -A "$folder") ]] || fail "$folder is not empty; name a new folder" 2
    # The roots have a user with sudo and no password, so they are closed to the host's users.
    install -d -m 700 "$folder"
    make_clean_root
fi
for stage in "$@"; do
    say "stage $stage"
    run_stage "$stage"
    say "stage $stage passed on Debian $release, $SECONDS s from the start"
done
