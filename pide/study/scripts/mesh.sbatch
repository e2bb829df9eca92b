#!/usr/bin/env bash
# One solve by the mesh solver, on all ranks of several nodes. Give it a command or a script:
#
#   ./run sbatch --nodes=4 --ntasks-per-node=32 slurm/mesh.sbatch -m pide evaluate MODEL --solver mesh
#   ./run sbatch --nodes=4 --ntasks-per-node=32 slurm/mesh.sbatch my_problem.py
#
# ./run builds the environment before the job is sent, so that no node downloads anything.
#SBATCH --job-name=pide-mesh
#SBATCH --output=pide-%j.log

# Forget any job step from which this was sent, and let srun pass on all that is set here.
unset "${!SLURM_STEP@}" "${!SLURM_CPU_BIND@}" "${!PMI_@}" PMIX_RANK PMIX_NAMESPACE
export SLURM_EXPORT_ENV=ALL
if [[ -f pide-setup.sh ]]; then source ./pide-setup.sh; fi
set -e
python=${PIDE_PYTHON:-python}

"$python" -m pide compile --solver mesh
# Plain srun would start separate copies, each a world of one rank, and outwait a dead one.
ask='from pide.study.sbatch import default_launcher; print(default_launcher())'
read -ra launcher <<<"${PIDE_LAUNCHER:-$("$python" -c "$ask")}"
"${launcher[@]}" "$python" "$@"
