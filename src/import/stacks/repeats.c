/* A service that restarts, or is dumped again and again, fills a log with processes and threads that are
 * alike. These form a class. Small classes are kept whole. The large ones share a fixed room in proportion to
 * all that was printed of each, so that the majority stays the majority. Of each, the latest are kept.
 *
 * The ranks of a large job are alike too, but for their ids. So ids keep processes in separate classes, and
 * no thread is taken from its process, until the drafts are crowded.
 */
#include "import/stacks/drafts.h"

enum {
    SMALL_CLASS = 64,
    SHARED_ROOM = 2048,
    RECENT_DUMPS = 2, /* a thread that one of these shows is never forgotten */
};

struct repeat_class {
    uint64_t printed, kept;
    struct repetition *oldest_kept;
};

struct member {
    struct repetition *repetition;
    struct repeat_class *class;
};

struct census {
    struct arena *arena;
    struct map *classes;
    VECTOR(struct member) members; /* oldest first */
    uint64_t in_large_classes;
};

static void census_add(struct census *census, struct repetition *repetition, uint64_t hash)
{
    void **slot = map_slot(census->classes, &hash, sizeof hash);
    struct repeat_class *class = *slot = *slot ? *slot : ARENA_NEW(census->arena, struct repeat_class, 1);
    census->in_large_classes -= class->printed > SMALL_CLASS ? class->printed : 0;
    class->printed += 1 + repetition->others;
    census->in_large_classes += class->printed > SMALL_CLASS ? class->printed : 0;
    VECTOR_PUSH(census->arena, &census->members, {repetition, class});
}

static void census_mark_surplus(const struct census *census)
{
    uint64_t total = census->in_large_classes;
    for (size_t i = census->members.count; total > SHARED_ROOM && i-- > 0;) {
        struct repetition *repetition = census->members.items[i].repetition;
        struct repeat_class *class = census->members.items[i].class;
        repetition->forgotten =
            class->kept >= SMALL_CLASS && class->kept * total >= class->printed * SHARED_ROOM;
        if (repetition->forgotten) {
            class->oldest_kept->others += 1 + repetition->others;
        } else {
            class->kept++;
            class->oldest_kept = repetition;
        }
    }
}

#define HASH_WORDS(seed, ...) hash_bytes((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), seed)

/* Names are often numbered, as in "Thread-12". */
static uint64_t hash_without_digits(const char *text, uint64_t hash)
{
    for (; text && *text; text++)
        hash = is_digit(*text) ? hash : hash * 31 + (unsigned char)*text;
    return hash;
}

static uint64_t hash_thread(const struct draft_thread *thread, uint64_t hash)
{
    const struct printed_locks *locks = &thread->locks;
    hash = hash_without_digits(thread->python_name, hash_without_digits(thread->name, hash));
    return HASH_WORDS(hash_without_digits(thread->exception.message, hash), (uintptr_t)thread->stack,
                      (uint64_t)thread->state, (uintptr_t)thread->exception.type, locks->kind,
                      (uintptr_t)locks->name, locks->held.count);
}

/* Who waits for whom shows in which ids and addresses are equal, so they are numbered as they come. */
static uint64_t hash_owners(const struct draft_process *process, uint64_t hash)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map *addresses = map_create(&scratch), *ids = map_create(&scratch);
    VECTOR_EACH (thread, &process->threads) {
        const struct printed_locks *locks = &(*thread)->locks;
        hash = HASH_WORDS(hash, map_number(ids, &(*thread)->tid, sizeof(pid_t)),
                          map_number(addresses, &locks->address, sizeof(uint64_t)));
        VECTOR_EACH (address, &locks->held)
            hash = HASH_WORDS(hash, map_number(addresses, address, sizeof *address));
    }
    VECTOR_EACH (claim, &process->claims)
        hash = HASH_WORDS(hash, map_number(ids, &claim->tid, sizeof claim->tid),
                          map_number(addresses, &claim->address, sizeof claim->address));
    return hash;
}

static uint64_t hash_ids(const struct draft_process *process)
{
    uint64_t hash = (uint64_t)process->pid;
    VECTOR_EACH (thread, &process->threads)
        hash = HASH_WORDS(hash, (uint64_t)(*thread)->tid, (*thread)->handle);
    return hash;
}

static uint64_t hash_process(const struct draft_process *process, uint64_t hash)
{
    hash = HASH_WORDS(hash, (uint64_t)process->rank, (uint64_t)process->last_rank, (uintptr_t)process->host,
                      (uintptr_t)process->command, (uint64_t)process->fatal_signal);
    hash = hash_without_digits(process->command_line, hash);
    VECTOR_EACH (note, &process->notes)
        hash = hash_without_digits(*note, hash);
    bool names_owners = process->claims.count;
    VECTOR_EACH (thread, &process->threads) {
        hash = HASH_WORDS(hash_thread(*thread, hash), *thread == process->signalled,
                          *thread == process->gil_holder);
        names_owners |= (*thread)->locks.held.count > 0;
    }
    return names_owners ? hash_owners(process, hash) : hash;
}

void drafts_pin(const struct log_writer *writer)
{
    if (writer->process)
        writer->process->repetition.pinned = true;
    if (writer->previous)
        writer->previous->repetition.pinned = writer->previous->process->repetition.pinned = true;
}

static bool is_bygone(const struct draft_thread *thread)
{
    const struct draft_process *process = thread->process;
    return process->dump - thread->dump >= RECENT_DUMPS && !thread->repetition.pinned &&
           !process->claims.count && thread != process->signalled && thread != process->gil_holder &&
           thread != process->current && thread != process->selected;
}

static void mark_surplus(const struct thread_drafts *drafts)
{
    AUTO_ARENA struct arena scratch = {0};
    struct census processes = {&scratch, map_create(&scratch)}, threads = {&scratch, map_create(&scratch)};
    VECTOR_EACH (process, &drafts->processes)
        if (!(*process)->repetition.pinned)
            census_add(&processes, &(*process)->repetition,
                       hash_process(*process, drafts->crowded ? 0 : hash_ids(*process)));
    census_mark_surplus(&processes);
    VECTOR_EACH (process, &drafts->processes) {
        VECTOR_EACH (each, &(*process)->threads) {
            struct draft_thread *thread = *each;
            if ((*process)->repetition.forgotten)
                thread->repetition.forgotten = true;
            else if (drafts->crowded && is_bygone(thread))
                census_add(&threads, &thread->repetition, hash_thread(thread, (uintptr_t)*process));
        }
    }
    census_mark_surplus(&threads);
}

static bool is_process_kept(const void *process)
{
    return !((const struct draft_process *)process)->repetition.forgotten;
}

static bool is_thread_kept(const void *thread)
{
    return !((const struct draft_thread *)thread)->repetition.forgotten;
}

static void drop_keys(struct thread_drafts *drafts)
{
    struct arena old = drafts->keys;
    drafts->keys = (struct arena){0};
    drafts->processes_by_id = map_copy_wanted(drafts->processes_by_id, &drafts->keys, is_process_kept);
    drafts->threads_by_key = map_copy_wanted(drafts->threads_by_key, &drafts->keys, is_thread_kept);
    arena_deinit(&old);
}

/* Gives how many threads it set aside. */
static size_t recycle_threads(struct thread_drafts *drafts, struct draft_process *process)
{
    size_t kept = 0, before = process->threads.count;
    VECTOR_EACH (thread, &process->threads) {
        (*thread)->repetition.pinned = false;
        if (is_thread_kept(*thread))
            process->threads.items[kept++] = *thread;
        else
            VECTOR_PUSH(&drafts->store->arena, &drafts->spare_threads, *thread);
    }
    process->threads.count = kept;
    return before - kept;
}

#define EMPTIED(vector)                                                                                      \
    {                                                                                                        \
        (vector).items, 0, (vector).capacity                                                                 \
    }

static void recycle_processes(struct thread_drafts *drafts)
{
    size_t kept = 0;
    VECTOR_EACH (each, &drafts->processes) {
        struct draft_process *process = *each;
        process->repetition.pinned = false;
        if (is_process_kept(process)) {
            drafts->processes.items[kept++] = process;
            continue;
        }
        *process = (struct draft_process){.claims = EMPTIED(process->claims),
                                          .threads = EMPTIED(process->threads),
                                          .notes = EMPTIED(process->notes)};
        VECTOR_PUSH(&drafts->store->arena, &drafts->spare_processes, process);
    }
    drafts->processes.count = kept;
}

void drafts_thin_out(struct thread_drafts *drafts)
{
    mark_surplus(drafts);
    size_t forgotten = 0;
    VECTOR_EACH (process, &drafts->processes)
        forgotten += recycle_threads(drafts, *process);
    if (forgotten)
        drop_keys(drafts);
    recycle_processes(drafts);
    drafts->thread_count -= forgotten;
    drafts->repeats_left_out += forgotten;
}
