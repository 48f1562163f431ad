/* Which ranks of a large job need only be listed (snapshot/fold/members.h), and as members of which kin.
 *
 * A kin is a hash of all that the analysis asks about a rank: what each thread of each of its processes does
 * and where, what its GPUs do, and its history of collectives. A rank that shows trouble of its own has no
 * kin, and stays whole. So does the first rank of each kin under each launcher, which a reader may take for
 * the model.
 */
#pragma once

#include "analyze/diagnosis.h"
#include "snapshot/format.h"

/* Sets the plan's members, if the job is large enough to have any. */
void kin_plan(struct arena *arena, const struct diagnosis *diagnosis, struct fold_plan *plan);
