#!/usr/bin/env bash
# Gets Chromium, PostgreSQL, PgBouncer and nginx where they are missing, then runs every check. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PWD/.venv/bin:$PATH"
# The tests start a few hundred processes, and each would compile the source again.
unset PYTHONDONTWRITEBYTECODE

have() { python -m tests.support.programs "$1"; }

apt_install() {
  command -v apt-get >/dev/null || return 1
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo -n "${as_root[@]}")
  echo "Installing $* ..." >&2
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

have postgresql || apt_install postgresql || true
have pgbouncer || apt_install pgbouncer || true
have nginx || apt_install nginx-light || true
have chromium || apt_install chromium || true
have chromium || playwright install chromium

if [ -n "${CI:-}" ] && ! { have postgresql && have pgbouncer; }; then
  echo "PostgreSQL or PgBouncer could not be found or installed, and CI must test on both." >&2
  exit 1
fi

ruff check
ruff format --check
mypy
lint-imports --no-logo
status=0
pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -q "$@" || status=$?
have pgbouncer || echo "PgBouncer could not be found or installed, so its tests were skipped."
have postgresql || echo "PostgreSQL could not be found or installed, so the tests ran on SQLite alone."
exit $status
