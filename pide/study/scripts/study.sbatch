#!/usr/bin/env bash
# One task of a study's job array. `pide study submit` sends this script. By hand:
#
#   ./run pide compile
#   ./run sbatch --array=0-9 slurm/study.sbatch STUDY DIR [LAUNCHER...]
#
#SBATCH --job-name=pide-study
#SBATCH --output=pide-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@30

study=$1 out=$2
shift 2
# Forget any job step from which this was sent, and let srun pass on all that is set here.
unset "${!SLURM_STEP@}" "${!SLURM_CPU_BIND@}" "${!PMI_@}" PMIX_RANK PMIX_NAMESPACE
export SLURM_EXPORT_ENV=ALL
if [[ -f pide-setup.sh ]]; then source ./pide-setup.sh; fi

# Every finished case is stored already, so at the time limit it is enough to queue again.
requeue() {
    kill $! && wait $!
    if ((${SLURM_RESTART_COUNT:-0} >= 20)); then
        echo "pide: stopped after 20 requeues; give the study more time or more tasks" >&2
        exit 1
    fi
    # One task's own number is also the whole array's, so a task goes by the array and its index.
    task=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}}
    scontrol requeue "${task:-$SLURM_JOB_ID}"
    exit
}
trap requeue USR1

part=$(((${SLURM_ARRAY_TASK_ID:-0} - ${SLURM_ARRAY_TASK_MIN:-0}) / ${SLURM_ARRAY_TASK_STEP:-1}))
"$@" "${PIDE_PYTHON:-python}" -m pide study part -- "$study" "$out" "$part" "${SLURM_ARRAY_TASK_COUNT:-1}" &
wait $!
