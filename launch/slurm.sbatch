#!/usr/bin/env bash
# sbatch launch/slurm.sbatch [CASE...] [OPTIONS...]
# With no CASE before the options, the case is flowverify.toml.
# Options before the script's name replace those below, as in: sbatch --nodes=8 --ntasks=64 launch/slurm.sbatch
# The job's exit status is flowverify-dist's. FLOWVERIFY_DIST names the program if it is not on the PATH.
#SBATCH --job-name=flowverify
#SBATCH --ntasks=8
#SBATCH --time=15
#SBATCH --output=flowverify-%j.log
set -euo pipefail

[[ ${1--} != -* ]] || set -- flowverify.toml "$@"

# Every node must see this folder: all ranks write one file.
results=flowverify-$SLURM_JOB_ID
mkdir -p "$results" || exit 2

# The program starts mpirun, which takes the nodes from the allocation. Run directly, mpirun would give the
# status 1, as for a broken kernel, when it cannot start the ranks.
exec "${FLOWVERIFY_DIST:-flowverify-dist}" -n "$SLURM_NTASKS" "$@" \
  -o "$results/results.h5" --html "$results/report.html" --junit "$results/junit.xml"
