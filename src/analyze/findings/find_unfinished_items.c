#include "analyze/findings/finders.h"

static int64_t queue_of(const struct thread *thread)
{
    return attributes_number(&thread_look(thread)->wait.resource.attributes, ATTRIBUTE_QUEUE_ID);
}

/* The consumers are in the finding, since it is their code that is wrong. */
static void report(const struct scene *scene, clue_vector *clues, const struct thread *joiner)
{
    const struct wait_edge *wait = &thread_look(joiner)->wait;
    struct clue *clue = clue_add(scene->arena, clues, FOUND_ITEMS_UNFINISHED, joiner);
    clue->doubts = (thread_is_lasting(scene->diagnosis, joiner) ? 0 : DOUBT_ONE_LOOK) |
                   (wait_gives_up(wait) ? DOUBT_TIMEOUT : 0);
    VECTOR_EACH (thread, &scene->diagnosis->threads) {
        bool is_near = wait->resource.shared ? (*thread)->process->host == joiner->process->host
                                             : (*thread)->process == joiner->process;
        if (*thread != joiner && is_near && queue_of(*thread) == queue_of(joiner))
            VECTOR_PUSH(scene->arena, &clue->threads, *thread);
    }
}

void find_unfinished_items(const struct scene *scene, clue_vector *clues)
{
    VECTOR_EACH (thread, &scene->diagnosis->threads) {
        if (attributes_have(&thread_look(*thread)->wait.resource.attributes, ATTRIBUTE_CONSUMERS_IDLE))
            report(scene, clues, *thread);
    }
}
