/* Which thread and frame a command is about. */
#include "analyze/roles.h"
#include "base/text.h"
#include "cli/shell/session.h"
#include "cli/thread_pick.h"

/* Ids repeat from host to host, so a rank or a pid may narrow the search to its processes. */
static struct snapshot narrow(struct arena *arena, const struct diagnosis *diagnosis, long number)
{
    struct snapshot narrowed = {0};
    VECTOR_EACH (process, &diagnosis->snapshot->processes)
        if ((diagnosis->processes[(*process)->index].ranked ? (*process)->rank : (*process)->pid) == number)
            VECTOR_PUSH(arena, &narrowed.processes, *process);
    return narrowed;
}

/* Among threads of one name, that of the most telling group. */
static const struct thread *find_by_name(const struct diagnosis *diagnosis, const char *name)
{
    VECTOR_EACH (group, &diagnosis->groups) {
        VECTOR_EACH (each, &group->threads) {
            const struct thread *thread = *each;
            if (string_matches_glob(thread->python_name, name) || string_matches_glob(thread->name, name) ||
                (string_equals(name, "main") && thread->tid && thread->tid == thread->process->pid))
                return thread;
        }
    }
    return NULL;
}

static struct error *find_named(const struct diagnosis *diagnosis, const char *name,
                                const struct thread **thread)
{
    AUTO_ARENA struct arena scratch = {0};
    const char *colon = strchr(name, ':');
    long process = 0, number;
    if (!word_to_number(colon ? colon + 1 : name, &number) || number == 0 ||
        (colon && !word_to_number(arena_copy_text(&scratch, name, colon - name), &process)))
        return (*thread = find_by_name(diagnosis, name))
                   ? NULL
                   : error_create("\"%s\" is not a thread id or name", name);
    struct snapshot searched = colon ? narrow(&scratch, diagnosis, process) : *diagnosis->snapshot;
    struct error *error = thread_pick_by_number(&searched, number, thread);
    return error || thread_is_present(*thread) ? error : error_create("thread %s has ended", name);
}

/* The thread that speaks for the rank. Of several jobs, the first that has one. */
static struct error *find_rank(const struct diagnosis *diagnosis, const char *word,
                               const struct thread **thread)
{
    long number;
    if (!word_to_number(word, &number))
        return error_create("\"%s\" is not a rank's number", word);
    VECTOR_EACH (job, &diagnosis->jobs) {
        VECTOR_EACH (rank, &(*job)->ranks) {
            if (rank->number == number) {
                *thread = rank->thread;
                return NULL;
            }
        }
    }
    /* A rank that was opened by itself is no job. */
    VECTOR_EACH (process, &diagnosis->snapshot->processes)
        if ((*process)->rank == number && (*thread = diagnosis_of_process(diagnosis, *process)->first_thread))
            return NULL;
    const struct kin_member *member = member_of_rank(diagnosis->snapshot, (int)number);
    if (member && member->cohort->kin->model)
        return error_advise(error_create("rank %ld, pid %d on %s, was folded: it behaves as rank %d does",
                                         number, member->pid,
                                         member->cohort->host ? member->cohort->host : "its host",
                                         member->cohort->kin->model->process->rank),
                            "For its own threads, capture and read the job with --all.");
    return error_advise(error_create("rank %ld is not in the snapshot", number),
                        "`ranks` lists those that are.");
}

struct error *session_find_thread(const struct session *session, const char *name,
                                  const struct thread **thread)
{
    static const char rank[] = "rank ";
    const struct diagnosis *diagnosis = session->current.diagnosis;
    if (!name && (*thread = session->selection.thread))
        return NULL;
    if (string_starts_with(name, rank))
        return find_rank(diagnosis, name + strlen(rank), thread);
    struct error *error = name ? find_named(diagnosis, name, thread) : thread_pick_culprit(diagnosis, thread);
    return error ? error_advise(error, "`threads` lists them. Give an id or a name, or in a job RANK:TID.")
                 : NULL;
}

size_t session_own_frame(const struct session *session, const struct thread *thread)
{
    size_t own = stack_place(session->current.diagnosis, thread_stack(thread), 0);
    return own == NO_FRAME ? 0 : own;
}

void session_select_thread(struct session *session, const struct thread *thread)
{
    session->selection = (struct selection){thread, session_own_frame(session, thread)};
}

struct error *session_selection(const struct session *session, struct selection *selection)
{
    *selection = session->selection;
    struct error *error = session_find_thread(session, NULL, &selection->thread);
    if (error)
        return error;
    if (!session->selection.thread)
        selection->frame = session_own_frame(session, selection->thread);
    return thread_stack(selection->thread)->depth
               ? NULL
               : error_advise(error_create("the selected thread has no stack"),
                              "`thread TID` selects another.");
}
