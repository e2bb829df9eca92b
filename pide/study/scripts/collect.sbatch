#!/usr/bin/env bash
# Gather a study's cases into DIR/results.csv. `pide study submit` sends this script. By hand:
#
#   ./run sbatch --dependency=afterany:ARRAY slurm/collect.sbatch DIR
#
#SBATCH --job-name=pide-collect
#SBATCH --output=pide-%j.log

# Forget any job step from which this was sent, and let srun pass on all that is set here.
unset "${!SLURM_STEP@}" "${!SLURM_CPU_BIND@}" "${!PMI_@}" PMIX_RANK PMIX_NAMESPACE
export SLURM_EXPORT_ENV=ALL
if [[ -f pide-setup.sh ]]; then source ./pide-setup.sh; fi
exec "${PIDE_PYTHON:-python}" -m pide study collect -- "$1"
