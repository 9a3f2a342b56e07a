#!/bin/sh
# Loads the sample into the private database and shows how it scales. The argument is the build folder.
set -eu

build=$(cd "$1" && pwd)
work=$(mktemp -d -t perfdb-sample-XXXXXX)
trap 'rm -rf "$work"' EXIT

# Modelled runs must never land on a team's server.
elsewhere=${PDB_DB:-}
[ -n "${PDB_HOME:-}" ] || elsewhere=$elsewhere${PGHOST:-}${PGDATABASE:-}${PGSERVICE:-}
unset PDB_DB PGHOST PGDATABASE PGSERVICE
PATH=$build/bin:$PATH

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

echo 'Modelling PFLOTRAN on up to 131,072 ranks, and loading it into your private database.'
"$build/sample/pflotran-model" "$work"
pdb-load "$work" >"$work/.loaded"
tail -n 1 "$work/.loaded"
show pdb-scaling --app pflotran
show pdb-scaling --app pflotran --experiment sample --machine jaguar --region stepperrun --by-event --top 5

cat <<END

These runs are modelled, not measured. They stay loaded, so you can go on:
  export PATH="$build/bin:\$PATH"${elsewhere:+
  unset PDB_DB PGHOST PGDATABASE PGSERVICE  # these choose another database}
  pdb-scaling --app pflotran --region flow
  pdb-show jaguar-65536 --event MPI_Allreduce
To remove them, and to stop the database:
  pdb-db remove --app pflotran --experiment sample
  pdb-db stop
END
