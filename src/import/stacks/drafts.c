#include "import/stacks/drafts.h"

#include "import/stacks/merge.h"
#include "import/stacks/trace.h"

enum {
    NOTE_LIMIT = 64,
    NOTE_LENGTH_LIMIT = 600,
    NOTES_SIZE_LIMIT = 4 << 20,
    MAIN_REACH = 6, /* frames from the outermost */
};

enum key_kind {
    BY_TID,
    BY_HANDLE,
    BY_NUMBER,
    BY_STACK,
    BY_NAME,
};

struct named_holder {
    uint64_t moment;
    const char *name;
};

void drafts_init(struct thread_drafts *drafts, const struct knowledge *knowledge)
{
    *drafts = (struct thread_drafts){.knowledge = knowledge, .store = snapshot_create()};
    drafts->holder_names = map_create(&drafts->store->arena);
    drafts->processes_by_id = map_create(&drafts->keys);
    drafts->threads_by_key = map_create(&drafts->keys);
    drafts->notes = map_create(&drafts->store->arena);
}

void drafts_deinit(struct thread_drafts *drafts)
{
    arena_deinit(&drafts->keys);
    snapshot_destroy(drafts->store);
}

const char *drafts_keep_note(struct thread_drafts *drafts, struct span text)
{
    text = span_head(span_trim(text), NOTE_LENGTH_LIMIT);
    size_t length = span_length(text);
    const char *known = length ? map_find(drafts->notes, text.start, length) : NULL;
    if (known || !length || drafts->notes_size > NOTES_SIZE_LIMIT)
        return known;
    drafts->notes_size += length;
    return *map_slot(drafts->notes, text.start, length) =
               arena_copy_text(&drafts->store->arena, text.start, length);
}

void drafts_note_holder(struct thread_drafts *drafts, const struct printed_locks *locks, const char *name)
{
    void **slot = map_slot(drafts->holder_names, &locks->address, sizeof locks->address);
    struct named_holder *holder = *slot =
        *slot ? *slot : ARENA_NEW(&drafts->store->arena, struct named_holder, 1);
    *holder = (struct named_holder){locks->moment, snapshot_string(drafts->store, name)};
}

const char *drafts_find_holder(const struct thread_drafts *drafts, const struct printed_locks *locks)
{
    const struct named_holder *holder =
        map_find(drafts->holder_names, &locks->address, sizeof locks->address);
    return holder && holder->moment == locks->moment ? holder->name : NULL;
}

void notes_add(string_vector *notes, struct arena *arena, const char *note)
{
    VECTOR_EACH (known, notes)
        if (*known == note)
            return;
    if (!note)
        return;
    /* The first notes show what went wrong, and the last how the process ended. */
    if (notes->count == NOTE_LIMIT) {
        const char **middle = notes->items + NOTE_LIMIT / 2;
        memmove(middle, middle + 1, (--notes->count - NOTE_LIMIT / 2) * sizeof *middle);
    }
    VECTOR_PUSH(arena, notes, note);
}

static void **process_slot(struct thread_drafts *drafts, const struct log_writer *writer)
{
    uint64_t key[] = {(uint64_t)writer->rank, (uintptr_t)writer->host, (uint64_t)writer->pid};
    return map_slot(drafts->processes_by_id, key, sizeof key);
}

static struct draft_process *find_or_begin_process(struct thread_drafts *drafts,
                                                   const struct log_writer *writer)
{
    if (writer->process)
        return writer->process;
    void **slot = process_slot(drafts, writer);
    if (writer->pid && *slot)
        return *slot;
    struct arena *arena = &drafts->store->arena;
    struct draft_process *process = *slot =
        drafts->spare_processes.count ? drafts->spare_processes.items[--drafts->spare_processes.count]
                                      : ARENA_NEW(arena, struct draft_process, 1);
    VECTOR_PUSH(arena, &drafts->processes, process);
    process->rank = writer->rank;
    process->pid = writer->pid;
    process->host = writer->host;
    return process;
}

static void **thread_slot(struct thread_drafts *drafts, const struct log_writer *writer, enum key_kind kind,
                          uint64_t value)
{
    uint64_t key[] = {
        (uint64_t)writer->rank, (uintptr_t)writer->host, (uint64_t)writer->pid, kind, value,
    };
    return map_slot(drafts->threads_by_key, key, sizeof key);
}

/* NULL for a stack without ids. Every process has a thread 1, so a debugger's number identifies a thread only
 * together with a pid. */
static void **identity_slot(struct thread_drafts *drafts, const struct log_writer *writer,
                            const struct heading *heading)
{
    if (heading->tid)
        return thread_slot(drafts, writer, BY_TID, (uint64_t)heading->tid);
    if (heading->handle)
        return thread_slot(drafts, writer, BY_HANDLE, heading->handle);
    if (heading->flags & NAMED_ONLY)
        return thread_slot(drafts, writer, BY_NAME, (uintptr_t)heading->name);
    return heading->number && writer->pid ? thread_slot(drafts, writer, BY_NUMBER, (uint64_t)heading->number)
                                          : NULL;
}

/* The thread of the writer's current process that has the heading's number, where that is its only id. */
static struct draft_thread *find_by_number(struct thread_drafts *drafts, const struct log_writer *writer,
                                           const struct heading *heading)
{
    if (!heading->number || heading->tid || heading->handle)
        return NULL;
    struct draft_thread *thread = *thread_slot(drafts, writer, BY_NUMBER, (uint64_t)heading->number);
    return thread && thread->process == writer->process ? thread : NULL;
}

/* The current thread's row in gdb's list shows whichever of its frames the user has gone up to. */
static bool lists_selected_frame(const struct printed_stack *printed, const struct draft_thread *thread)
{
    return (printed->heading.flags & (LISTED | SELECTED)) == (LISTED | SELECTED) &&
           stack_holds(thread->stack, printed->stack->frames[0]);
}

/* A debugger prints its current thread's frame 0, its stack and its ids at different times. */
static struct draft_thread *find_selected(const struct log_writer *writer,
                                          const struct printed_stack *printed, bool identified)
{
    struct draft_thread *selected = writer->process ? writer->process->selected : NULL;
    if (!selected || (identified && selected->identified))
        return NULL;
    if (printed->heading.flags & LISTED)
        return lists_selected_frame(printed, selected) ? selected : NULL;
    bool one_is_short = selected->stack->depth == 1 || printed->stack->depth == 1;
    return one_is_short && frames_agree(selected->stack->frames[0], printed->stack->frames[0]) ? selected
                                                                                               : NULL;
}

static bool is_reprint(const struct draft_thread *previous, const struct printed_stack *printed)
{
    return previous &&
           (stack_is_excerpt(printed->stack, previous->stack) ||
            (previous->format != printed->format && stacks_align(previous->stack, printed->stack)));
}

static bool is_twin(const struct draft_thread *same_stack, const struct printed_stack *printed,
                    bool identified)
{
    return same_stack && same_stack->stack == printed->stack && !(identified && same_stack->identified);
}

static struct draft_thread *find_unidentified(const struct log_writer *writer,
                                              const struct printed_stack *printed,
                                              struct draft_thread *same_stack, bool identified)
{
    if (is_twin(same_stack, printed, identified)) {
        /* A known writer that prints a stack again later is still the same thread. */
        bool is_known_writer = writer->rank != NO_RANK || writer->pid;
        bool is_same = identified || printed->prompted || printed->format->reprints ||
                       (is_known_writer && !printed->adjacent);
        return is_same ? same_stack : NULL;
    }
    struct draft_thread *selected = find_selected(writer, printed, identified);
    if (selected)
        return selected;
    return !identified && is_reprint(writer->previous, printed) ? writer->previous : NULL;
}

/* gdb counts its threads down to 1, so another numbered thread after that is the next process's. Thread 1 is
 * the first to be drafted where gdb showed its frame on attaching. */
static bool follows_last_thread(const struct log_writer *writer, const struct heading *heading)
{
    const struct draft_thread *first = writer->process->threads.items[0], *previous = writer->previous;
    return heading->tid && heading->number && !(heading->flags & (LISTED | SELECTED)) &&
           previous->number == 1 && previous->stack->depth > 1 &&
           (first->number > 1 || VECTOR_LAST(&writer->process->threads)->number > 1 || heading->number == 1);
}

/* A bit for each language in which the stack is that of a main thread. */
static unsigned mains_of(const struct stack *stack, const struct heading *heading)
{
    const struct frame *outermost = stack->frames[stack->depth - 1];
    bool is_script =
        string_equals(outermost->name, "<module>") || string_equals(outermost->name, "_run_module_as_main");
    unsigned mains = is_script || string_equals(heading->name, "MainThread") ? 1U << LANGUAGE_PYTHON : 0;
    for (size_t i = stack->depth; i-- > 0 && i + MAIN_REACH >= stack->depth;)
        if (string_equals(stack->frames[i]->name, "main") && stack->frames[i]->language == LANGUAGE_NATIVE)
            mains |= 1U << LANGUAGE_NATIVE;
    return mains;
}

/* The inner end of a stack in MPI, with nothing to show whose it is. Few programs call MPI on two threads. */
static bool is_cut_inside_mpi(const struct thread_drafts *drafts, const struct printed_stack *printed)
{
    return !printed->heading.format && !printed->adjacent && !printed->stack->complete &&
           knowledge_stack_wait(drafts->knowledge, printed->stack) == WAIT_MESSAGE;
}

/* One report often holds the stacks of several runs or ranks. A crash must not be blamed on the others. */
static bool is_another_process(struct thread_drafts *drafts, const struct log_writer *writer,
                               const struct printed_stack *printed, const struct preamble *preamble)
{
    const struct draft_process *process = writer->process;
    if (!process || writer->announced || writer->prefixed)
        return false;
    if (process->signalled && process->signalled->format != printed->format)
        return true;
    const struct heading *heading = &printed->heading;
    unsigned second_mains = process->mains & mains_of(printed->stack, heading);
    /* A rank that raises an exception while handling another prints two tracebacks. */
    if ((second_mains & 1U << LANGUAGE_PYTHON) &&
        (heading->tid || heading->handle || writer->rank == NO_RANK))
        return true;
    if (process->pid)
        return false;
    bool second_main = (second_mains & 1U << LANGUAGE_NATIVE) && !(printed->adjacent && !heading->format) &&
                       !(heading->flags & (LISTED | SELECTED));
    bool is_lone_main = (process->mains & 1U << LANGUAGE_NATIVE) && process->threads.count == 1;
    return preamble->fatal_signal || second_main || (is_lone_main && is_cut_inside_mpi(drafts, printed)) ||
           follows_last_thread(writer, heading) || find_by_number(drafts, writer, heading);
}

static struct draft_thread *begin_thread(struct thread_drafts *drafts, struct log_writer *writer,
                                         const struct printed_stack *printed)
{
    struct arena *arena = &drafts->store->arena;
    struct draft_process *process = find_or_begin_process(drafts, writer);
    struct draft_thread *thread = drafts->spare_threads.count
                                      ? drafts->spare_threads.items[--drafts->spare_threads.count]
                                      : ARENA_NEW(arena, struct draft_thread, 1);
    *thread =
        (struct draft_thread){process, printed->stack, printed->format, .locks.held = thread->locks.held};
    drafts->thread_count++;
    drafts->crowded |= drafts->thread_count > WHOLE_THREAD_LIMIT;
    return *VECTOR_PUSH(arena, &thread->process->threads, thread);
}

static void update_thread(struct thread_drafts *drafts, struct draft_thread *thread,
                          const struct printed_stack *printed)
{
    const struct heading *heading = &printed->heading;
    bool reprinted = printed->format->reprints ||
                     (printed->format != thread->format && stacks_align(thread->stack, printed->stack));
    if (thread->stack != printed->stack && !lists_selected_frame(printed, thread))
        thread->stack =
            (reprinted ? stacks_merge : stack_update)(drafts->store, thread->stack, printed->stack);
    if (heading->tid)
        thread->tid = heading->tid;
    if (heading->handle)
        thread->handle = heading->handle;
    if (heading->number)
        thread->number = heading->number;
    if (heading->name)
        *(heading->flags & PYTHON ? &thread->python_name : &thread->name) = heading->name;
    if (heading->flags & (RUNNING | SLEEPING | BLOCKED))
        thread->state = (char)(heading->flags & BLOCKED ? 'D' : heading->flags & RUNNING ? 'R' : 'S');
}

/* A single frame that a debugger prints again says nothing new. The JVM's summary of a deadlock leaves some
 * locks out. */
static void update_locks(struct thread_drafts *drafts, struct draft_thread *thread,
                         const struct printed_stack *printed)
{
    const struct printed_locks *locks = printed->locks;
    if (thread->locks.address && (thread->stack != printed->stack || (printed->heading.flags & NAMED_ONLY)))
        return;
    struct printed_locks copy = *locks;
    copy.held = thread->locks.held;
    copy.held.count = 0;
    VECTOR_EACH (address, &locks->held)
        VECTOR_PUSH(&drafts->store->arena, &copy.held, *address);
    thread->locks = copy;
}

static void update_roles(struct draft_thread *thread, const struct heading *heading)
{
    struct draft_process *process = thread->process;
    process->mains |= mains_of(thread->stack, heading);
    if (!heading->format || (heading->flags & SELECTED))
        process->selected = thread;
    if (heading->flags & FAULTING)
        process->current = thread;
    if ((heading->flags & HOLDS_GIL) || process->gil_holder == thread)
        process->gil_holder = heading->flags & HOLDS_GIL ? thread : NULL;
}

static void update_process(struct draft_process *process, const struct log_writer *writer,
                           const struct heading *heading)
{
    if (!process->pid)
        process->pid = heading->pid;
    process->last_rank = writer->last_rank;
    process->forked |= writer->forked;
    if (writer->command)
        process->command = writer->command;
    if (writer->command_line)
        process->command_line = writer->command_line;
    if (writer->parent_pid)
        process->parent_pid = writer->parent_pid;
    if (writer->python_version)
        process->python_version = writer->python_version;
}

static void take_preamble(struct thread_drafts *drafts, struct draft_thread *thread,
                          struct preamble *preamble)
{
    struct draft_process *process = thread->process;
    if (preamble->fatal_signal && !process->fatal_signal) {
        process->fatal_signal = preamble->fatal_signal;
        process->signalled_number = preamble->signalled_number;
        process->signalled = thread;
    }
    if (preamble->exception.type && !thread->exception.type)
        thread->exception = preamble->exception;
    VECTOR_EACH (note, &preamble->notes)
        notes_add(&process->notes, &drafts->store->arena, *note);
    *preamble = (struct preamble){.notes = {preamble->notes.items, 0, preamble->notes.capacity}};
}

/* The signal and its exception belong to the first stack printed, unless a later one is marked as having
 * taken the signal. */
static void follow_signal(struct draft_thread *thread, const struct heading *heading)
{
    struct draft_process *process = thread->process;
    if (!process->signalled || process->signalled == thread ||
        !((heading->flags & FAULTING) || (heading->number && heading->number == process->signalled_number)))
        return;
    thread->exception = process->signalled->exception;
    process->signalled->exception = (struct exception){0};
    process->signalled = thread;
}

/* NULL while there is room for another thread with this stack. */
static struct draft_thread *count_twin(struct thread_drafts *drafts, struct draft_thread *first)
{
    bool is_full = first->twins + 1 == COPY_LIMIT;
    first->twins += !is_full;
    drafts->repeats_left_out += is_full;
    return is_full ? first : NULL;
}

static struct draft_thread *find_or_begin_thread(struct thread_drafts *drafts, struct log_writer *writer,
                                                 const struct printed_stack *printed,
                                                 const struct preamble *preamble)
{
    const struct heading *heading = &printed->heading;
    if ((heading->flags & NATIVE_PART) && writer->process && writer->process->current)
        return writer->process->current;
    void **by_identity = identity_slot(drafts, writer, heading);
    if (by_identity && *by_identity)
        return *by_identity;
    struct draft_thread *thread = find_by_number(drafts, writer, heading);
    if (thread && (printed->prompted || (heading->flags & (SELECTED | LISTED)) || thread->stack->depth == 1))
        return thread;
    void **by_stack = thread_slot(drafts, writer, BY_STACK, (uintptr_t)printed->stack);
    struct draft_thread *same_stack = *by_stack;
    bool identified = by_identity || (heading->number && !thread);
    thread = find_unidentified(writer, printed, same_stack, identified);
    if (!thread && is_another_process(drafts, writer, printed, preamble)) {
        *writer =
            (struct log_writer){.rank = writer->rank, .last_rank = writer->last_rank, .host = writer->host};
        by_identity = identity_slot(drafts, writer, heading);
    }
    if (!thread && is_twin(same_stack, printed, identified) && same_stack->process == writer->process)
        thread = count_twin(drafts, same_stack);
    if (!thread)
        thread = begin_thread(drafts, writer, printed);
    if (by_identity)
        *by_identity = thread;
    else if (heading->number)
        *thread_slot(drafts, writer, BY_NUMBER, (uint64_t)heading->number) = thread;
    if (heading->name && heading->tid)
        *thread_slot(drafts, writer, BY_NAME, (uintptr_t)heading->name) = thread;
    thread->identified |= by_identity || heading->number;
    if (!same_stack || same_stack->stack != printed->stack || same_stack->process != thread->process)
        *by_stack = thread;
    return thread;
}

/* A process is being dumped anew when a heading says so, or one of its threads comes a second time. */
static void count_dump(struct draft_thread *thread, const struct log_writer *writer, uint64_t moment)
{
    struct draft_process *process = thread->process;
    process->dump += writer->announced || moment != process->moment || thread->dump == process->dump;
    process->moment = moment;
    thread->dump = process->dump;
}

void drafts_file(struct thread_drafts *drafts, struct log_writer *writer, const struct printed_stack *printed,
                 struct preamble *preamble)
{
    const struct heading *heading = &printed->heading;
    struct draft_thread *thread = find_or_begin_thread(drafts, writer, printed, preamble);
    update_thread(drafts, thread, printed);
    update_process(thread->process, writer, heading);
    take_preamble(drafts, thread, preamble);
    follow_signal(thread, heading);
    update_locks(drafts, thread, printed);
    update_roles(thread, heading);
    count_dump(thread, writer, printed->locks->moment);
    writer->process = thread->process;
    writer->previous = thread;
    writer->announced = false;
}

/* The process that the writer's prefix names, else the first of its rank, else the first of all. */
static struct draft_process *find_nearest_process(struct thread_drafts *drafts,
                                                  const struct log_writer *writer)
{
    struct draft_process *process = *process_slot(drafts, writer);
    for (size_t i = 0; !process && writer->rank != NO_RANK && i < drafts->processes.count; i++)
        if (drafts->processes.items[i]->rank == writer->rank)
            process = drafts->processes.items[i];
    return process || !drafts->processes.count ? process : drafts->processes.items[0];
}

void drafts_file_afterwards(struct thread_drafts *drafts, const struct log_writer *writer,
                            struct preamble *preamble)
{
    if (writer->previous) {
        if (preamble->fatal_signal && !writer->previous->process->pid)
            writer->previous->process->pid = writer->pid;
        take_preamble(drafts, writer->previous, preamble);
        return;
    }
    struct draft_process *process = preamble->notes.count ? find_nearest_process(drafts, writer) : NULL;
    if (process)
        take_preamble(drafts, process->threads.items[0], &(struct preamble){.notes = preamble->notes});
}
