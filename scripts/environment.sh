# Sourced by the scripts beside it: keeps .venv installed, with `$extras` of this project.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
stamp=$venv/installed-$extras
if [ ! "$stamp" -nt "$root/pyproject.toml" ]; then
    [ -x "$venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --editable "$root[$extras]" >&2
    touch "$stamp"
fi
