# Sourced by the other scripts: moves to the repository's root, and gets programs that are missing.
# shellcheck shell=sh

cd "$(dirname "$0")/.." || exit
tools=$PWD/target/tools
PATH=$tools/bin:$PATH

have() { command -v "$1" >/dev/null; }

fail() {
  echo "$0: $*" >&2
  exit 1
}

# need PROGRAM APT_PACKAGES DNF_PACKAGE BREW_FORMULA
# Unpacks a missing program under target/, which takes no root and starts no service. Homebrew has
# no such mode, but it needs no root and starts nothing either.
need() {
  have "$1" && return
  if have apt-get; then
    echo "$1 is missing: unpacking $2 under target/tools" >&2
    unpack_with_apt "$2" >&2
  elif have dnf; then
    echo "$1 is missing: unpacking $3 under target/tools" >&2
    unpack_with_dnf "$3" >&2
  else
    need_system_wide "$@"
    return
  fi
  wrap "$1"
}

# need_system_wide PROGRAM APT_PACKAGE DNF_PACKAGE BREW_FORMULA
# For programs that do not run from another folder, such as a JDK or a browser.
need_system_wide() {
  have "$1" && return
  echo "$1 is missing: installing it with the system's package manager" >&2
  if have apt-get; then
    as_root apt-get -qq update
    as_root apt-get -qq install --no-install-recommends "$2"
  elif have dnf; then
    as_root dnf -qy install "$3"
  elif have brew; then
    brew install "$4"
  else
    fail "found no apt-get, dnf or brew: install $1 yourself, then run this again"
  fi >&2
}

# need_from_conda FOLDER PACKAGE PROGRAM
# For versions that the system does not have.
need_from_conda() {
  [ -x "$tools/$1/bin/$3" ] && return
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "install micromamba, to get $2"
  echo "installing $2 under target/tools/$1" >&2
  "$conda" create --quiet --yes --prefix "$tools/$1" --override-channels -c conda-forge "$2" >&2
}

need_redis() {
  [ -n "${BOXOFFICE_REDIS_SERVER:-}" ] || have redis-server || have valkey-server && return
  if have dnf; then
    need valkey-server valkey-server valkey valkey
  else
    need redis-server "redis-server redis-tools" redis redis
  fi
}

need_java() {
  need_system_wide javac default-jdk-headless java-devel openjdk
  need_system_wide mvn maven maven maven
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Keeps package lists of its own, because the system's may be stale and only root can update them.
unpack_with_apt() {
  packages=$1
  mkdir -p "$tools/apt/lists/partial" "$tools/apt/archives/partial"
  set -- -qq -o Dir::State::Lists="$tools/apt/lists" -o Dir::Cache="$tools/apt" \
    -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)"
  apt-get "$@" update
  apt-get "$@" install --download-only --reinstall --no-install-recommends $packages
  for archive in "$tools"/apt/archives/*.deb; do dpkg-deb -x "$archive" "$tools/root"; done
  rm -r "$tools/apt"
}

unpack_with_dnf() {
  mkdir -p "$tools/dnf" "$tools/root"
  dnf -q download --resolve --arch "$(uname -m)" --arch noarch --destdir "$tools/dnf" "$1"
  for archive in "$tools"/dnf/*.rpm; do rpm2archive - <"$archive" | tar -xzC "$tools/root"; done
  rm -r "$tools/dnf"
}

# Puts an unpacked program on PATH, with the libraries and Lua modules that came with it.
wrap() {
  [ -x "$tools/root/usr/bin/$1" ] || fail "the package has no $1: install it yourself"
  mkdir -p "$tools/bin"
  cat >"$tools/bin/$1" <<'WRAPPER'
#!/bin/sh
usr=$(dirname "$0")/../root/usr
for lib in "$usr/lib64" "$usr"/lib/*-linux-*; do
  LD_LIBRARY_PATH=$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  LUA_CPATH="$lib/lua/5.1/?.so;${LUA_CPATH:-;}"
  LUA_CPATH_5_4="$lib/lua/5.4/?.so;${LUA_CPATH_5_4:-;}"
done
export LUA_PATH="$usr/share/lua/5.1/?.lua;$usr/share/lua/5.1/?/init.lua;;"
export LUA_PATH_5_4="$usr/share/lua/5.4/?.lua;$usr/share/lua/5.4/?/init.lua;;"
export LD_LIBRARY_PATH LUA_CPATH LUA_CPATH_5_4 PATH="$usr/bin:$PATH"
exec "$usr/bin/$(basename "$0")" "$@"
WRAPPER
  chmod +x "$tools/bin/$1"
}
