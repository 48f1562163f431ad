/* Which processes a look covers: those asked for, their descendants, and outsiders that they wait for.
 *
 * A descendant stays on the roster when it is orphaned. One that ends is reported once more, as ended, and
 * one that was asked for in every later look. hangdiag's own processes are never on it.
 */
#pragma once

#include "capture/look/subject.h"

typedef VECTOR(struct look_subject *) subject_vector;

struct look_roster {
    pid_t caller;
    subject_vector subjects; /* on the heap */

    /* For one look. */
    struct map *by_pid;
    subject_vector members; /* parents before their children */
    size_t outsider_count;
};

/* Starts a look, and reads its members. */
void roster_read(struct look_roster *roster, const struct round *round);
/* Gets the stacks of the running threads that had to be watched before they could be paused (watching.c). */
void roster_watch_running(const struct look_roster *roster, const struct round *round);
/* Reads the wakers named in the snapshot that are not yet members. True if there were any. */
bool roster_follow_waits(struct look_roster *roster, const struct round *round,
                         const struct snapshot *snapshot);
/* Closes the files that were kept open, which for thousands of threads takes longer than sending the look.
 * It is done when parallel_finish returns. */
struct parallel_work *roster_begin_closing(struct look_roster *roster);
/* Ends the look, and forgets the processes that no later one needs. */
void roster_rest(struct look_roster *roster, const struct round *round);
