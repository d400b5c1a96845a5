# Installing tools, for the scripts beside this file. They run from the repository's root.

# Installs those of the packages that are missing.
debian_packages() {
    local missing=() root=()
    for package; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || root=(sudo)
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs packages into .venv.
python_packages() {
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check --no-compile "$@"
}

# Installs a package from conda-forge into a folder of its own, unless that is there.
conda_package() {
    [[ -d $1/bin ]] || micromamba create --quiet --yes --override-channels -c conda-forge -p "$PWD/$1" "$2"
}
