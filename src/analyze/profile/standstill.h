/* Ranks that spin in a wait keep running, so a job that has hung shows only in what is no longer seen. */
#pragma once

#include "analyze/profile/samples.h"

/* For how long, up to the profile's end, nothing was seen but each rank's last wait for the others. 0 if no
 * rank ever waits. */
int64_t ranks_standstill(const struct profile_samples *samples);
