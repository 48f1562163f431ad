/* The notes of a core file: its threads, their registers, and the signal that ended it. */
#include <signal.h>
#include <string.h>
#include <sys/procfs.h>

#include "attach/core_parts.h"
#include "attach/stopped.h"

enum {
    FORKED_WITHOUT_EXEC = 0x40, /* the kernel's PF_FORKNOEXEC */
};

static void note_thread(struct core *core, const struct elf_prstatus *status, struct core_notes *notes)
{
    struct core_process *process = &core->process;
    struct noted_thread noted = {.tid = status->pr_pid};
    memcpy(&noted.user, status->pr_reg, sizeof noted.user);
    /* The thread that took the signal comes first. */
    if (!notes->threads.count && status->pr_cursig > 0 && status->pr_cursig < NSIG) {
        process->fatal_signal = status->pr_cursig;
        process->fatal_tid = noted.tid;
    }
    VECTOR_PUSH(&core->arena, &notes->threads, noted);
}

static void set_process(struct core *core, const struct elf_prpsinfo *info)
{
    struct core_process *process = &core->process;
    core->target.pid = info->pr_pid;
    process->parent_pid = info->pr_ppid;
    process->forked = info->pr_flag & FORKED_WITHOUT_EXEC;
    process->command = arena_format(&core->arena, "%.*s", (int)sizeof info->pr_fname, info->pr_fname);
    process->command_line = arena_format(&core->arena, "%.*s", (int)sizeof info->pr_psargs, info->pr_psargs);
}

static void read_note(struct core *core, const struct elf_note *note, struct core_notes *notes)
{
    union {
        struct elf_prstatus status;
        struct elf_prpsinfo process;
        siginfo_t signal;
    } aligned;
    memcpy(&aligned, note->bytes, note->size < sizeof aligned ? note->size : sizeof aligned);
    if (note->type == NT_PRSTATUS && note->size == sizeof aligned.status) {
        note_thread(core, &aligned.status, notes);
    } else if (note->type == NT_PRPSINFO && note->size == sizeof aligned.process) {
        /* The kernel writes its first thread before this note, and gdb after it. */
        notes->from_debugger = notes->threads.count == 0;
        set_process(core, &aligned.process);
    } else if (note->type == NT_SIGINFO && note->size == sizeof aligned.signal && notes->threads.count == 1) {
        core->process.fatal_signal_sent = signal_came_from_outside(
            aligned.signal.si_signo, aligned.signal.si_code, aligned.signal.si_pid, core->target.pid);
    } else if (note->type == NT_AUXV) {
        notes->auxiliary_vector = *note;
    } else if (note->type == NT_FILE) {
        notes->files = *note;
    }
}

void core_read_notes(struct core *core, const unsigned char *bytes, size_t size, struct core_notes *notes)
{
    struct elf_note note;
    size_t offset = 0;
    while (elf_note_next(bytes, size, &offset, &note))
        if (note.from_core)
            read_note(core, &note, notes);
        else if (THREAD_POINTER_SET && note.type == THREAD_POINTER_SET && note.size >= sizeof(uint64_t) &&
                 notes->threads.count)
            memcpy(&VECTOR_LAST(&notes->threads).thread_pointer, note.bytes, sizeof(uint64_t));
        else
            vector_length_from_set(note.type, note.bytes, note.size, &core->target.vector_length);
    if (offset < size) {
        core->incomplete = true;
        core_warn(core, "the list of threads in %s breaks off: some may be missing", core->request.path);
    }
}

/* Oldest first, as /proc lists them, also where ids have wrapped around. */
static int compare_tasks(const void *a, const void *b, void *pid)
{
    uint32_t first = (uint32_t) * (const pid_t *)pid;
    return COMPARE((uint32_t)((const struct task *)a)->tid - first,
                   (uint32_t)((const struct task *)b)->tid - first);
}

void core_finish_notes(struct core *core, const struct core_notes *notes)
{
    struct core_process *process = &core->process;
    VECTOR_EACH (noted, &notes->threads) {
        struct task task = {
            .tid = noted->tid, .inner_tid = noted->tid, .thread_pointer = noted->thread_pointer};
        task_from_stop(&task, &noted->user, &core->target, false);
        VECTOR_PUSH(&core->arena, &process->tasks, task);
    }
    struct task *tasks = process->tasks.items;
    if (!process->fatal_signal || (notes->from_debugger && !signal_is_failure(process->fatal_signal))) {
        process->fatal_signal = process->fatal_tid = 0;
        process->fatal_signal_sent = false;
    }
    if (core->target.pid <= 0)
        core->target.pid = tasks[0].tid;
    core->target.reader_tid = core->target.pid;
    qsort_r(tasks, process->tasks.count, sizeof *tasks, compare_tasks, &core->target.pid);
    /* A core has no names for the other threads. */
    if (tasks[0].tid == core->target.pid && process->command)
        memcpy(tasks[0].name, process->command, strnlen(process->command, sizeof tasks[0].name - 1));
}

uint64_t core_auxiliary_value(const struct core_notes *notes, uint64_t type)
{
    Elf64_auxv_t entry;
    for (size_t offset = 0; offset + sizeof entry <= notes->auxiliary_vector.size; offset += sizeof entry) {
        memcpy(&entry, notes->auxiliary_vector.bytes + offset, sizeof entry);
        if (entry.a_type == type)
            return entry.a_un.a_val;
    }
    return 0;
}
