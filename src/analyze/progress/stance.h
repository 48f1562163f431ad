/* A stance is the way in which a thread depends on others. It decides whose movement, besides that of the
 * actors that its edge leads to, counts as the thread's own. */
#pragma once

#include "analyze/diagnosis.h"

enum stance {
    STANCE_PARKED,    /* by design: for a signal, a connection, events, or a server's shutdown */
    STANCE_SLEEPS,    /* on a timer, perhaps in a loop that polls */
    STANCE_INPUT,     /* for input from outside the job */
    STANCE_DELEGATES, /* for a child or a thread to end */
    STANCE_ANYONE,    /* for a result that any thread might provide */
    STANCE_POLLS,     /* it spins, or waits for something that only real work would provide */
    STANCE_RESULT,    /* for a result that only the actors behind its edge, or none in sight, can provide */
};

struct stance_rule {
    enum support from_work;   /* what it gets from a heavy mover anywhere in the job */
    enum support from_bursts; /* from a light one nearby */
    enum support from_ticks;  /* from one nearby that only ticks */
    bool rests;
};

/* It has output that nobody takes, which is no way to be idle. */
bool wait_is_for_room(const struct wait_edge *wait);
enum stance stance_of(const struct diagnosis *diagnosis, const struct thread *thread);
struct stance_rule stance_rule_for(const struct diagnosis *diagnosis, const struct thread *thread,
                                   enum stance stance);
