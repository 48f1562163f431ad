/* Checks of what is installed beside hangdiag: the agents, Slurm, and rule files. */
#pragma once

#include "doctor/check.h"

extern const struct check check_gpu_agent, check_mpi_agent, check_slurm, check_rules;
