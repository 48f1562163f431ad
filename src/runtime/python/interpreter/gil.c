#include "runtime/python/interpreter/gil.h"

#include <fcntl.h>

#include "attach/proc.h"
#include "base/clock.h"
#include "runtime/python/waits/wakers.h"

/* On a loaded machine a waiter that has just woken can stay runnable for a while. */
#define CONFIRM_PATIENCE (50 * MILLISECOND)
#define CONFIRM_PAUSE (MILLISECOND / 4)

enum {
    ASKING_DEPTH = 12,
    CALL_LINE_LIMIT = 512,
};

static struct gil gil_read(const struct python_reader *reader, uint64_t address)
{
    const struct python_layout *layout = reader->layout;
    struct python_record record;
    record_read(reader, address, &record);
    return (struct gil){
        .address = address,
        .holder =
            record_int32(&record, layout->gil.locked) == 1 ? record_word(&record, layout->gil.holder) : 0,
        .switches = record_word(&record, layout->gil.switches),
    };
}

static bool gil_contains(const struct python_layout *layout, uint64_t gil, uint64_t address)
{
    return gil && address >= gil && address < gil + layout->gil.size;
}

/* The holder too can sleep on the GIL's other parts, briefly. Only those who ask sleep on its condition. */
static bool gil_condition_contains(const struct python_layout *layout, uint64_t gil, uint64_t address)
{
    return address - (gil + layout->gil.condition) < (uint64_t)layout->gil.condition_size;
}

/* For a waiter caught between two sleeps: the interpreter has no other timed wait on a condition variable. */
static bool stack_asks_for_gil(const struct python_scene *scene, const struct stack *stack)
{
    bool timed_wait = false;
    for (size_t i = 0; stack && i < stack->depth && i < ASKING_DEPTH; i++) {
        if (string_equals(stack->frames[i]->module, scene->interpreter->module))
            return timed_wait;
        timed_wait = string_matches_glob(stack->frames[i]->name, "*pthread_cond_timedwait*");
    }
    return false;
}

static uint64_t gil_wanted_by(const struct python_scene *scene, const object_vector *gils,
                              const struct python_thread *thread)
{
    uint64_t futex = thread_futex(thread);
    VECTOR_EACH (gil, gils)
        if (gil_contains(scene->reader.layout, *gil, futex))
            return *gil;
    return !futex && gils->count == 1 && stack_asks_for_gil(scene, thread->view->look->stack) ? gils->items[0]
                                                                                              : 0;
}

static const struct python_state *gil_holder(const struct python_scene *scene, const struct gil *gil)
{
    VECTOR_EACH (state, &scene->states)
        if (state->address == gil->holder)
            return state;
    return NULL;
}

static void gil_describe_wait(const struct python_scene *scene, const struct gil *gil,
                              struct python_thread *thread)
{
    struct wait_edge *wait = &thread->view->look->wait;
    *wait = (struct wait_edge){.resource.kind = WAIT_GIL,
                               .rule = WAKERS_PROCESS,
                               .resource.address = gil->address,
                               .call = wait->call};
    const struct python_state *holder = gil_holder(scene, gil);
    bool asks = gil_condition_contains(scene->reader.layout, gil->address, thread_futex(thread));
    if (holder && (holder->thread != thread || asks))
        wait_set_owner(scene, wait, holder->ident);
}

static uint64_t gil_of(const struct python_scene *scene, uint64_t interpreter)
{
    const struct python_layout *layout = scene->reader.layout;
    return layout->runtime.gil ? scene->interpreter->runtime + layout->runtime.gil
                               : python_word(&scene->reader, interpreter + layout->interpreter.gil);
}

static object_vector gils_list(const struct python_scene *scene)
{
    object_vector gils = {0};
    VECTOR_EACH (interpreter, &scene->interpreters) {
        uint64_t address = gil_of(scene, *interpreter);
        bool known = false;
        VECTOR_EACH (gil, &gils)
            known |= *gil == address;
        if (!known)
            VECTOR_PUSH(scene->view->scratch, &gils, address);
    }
    return gils;
}

void gil_describe(const struct python_scene *scene, gil_waiter_vector *waiters)
{
    struct process_view *view = scene->view;
    object_vector gils = gils_list(scene);
    VECTOR_EACH (address, &gils) {
        struct gil gil = gil_read(&scene->reader, *address);
        const struct python_state *holder = gil_holder(scene, &gil);
        view->look->gil_switches += gil.switches;
        if (holder && holder->thread)
            view->look->gil_holder = holder->thread->view->thread->tid;
        for (size_t i = 0; i < view->thread_count; i++) {
            if (gil_wanted_by(scene, &gils, &scene->threads[i]) != gil.address)
                continue;
            gil_describe_wait(scene, &gil, &scene->threads[i]);
            VECTOR_PUSH(NULL, waiters, (struct gil_waiter){i, gil});
        }
    }
}

static bool thread_still_asks(const struct python_reader *reader, const struct task *task, uint64_t gil,
                              int64_t deadline)
{
    char line[CALL_LINE_LIMIT];
    struct task_position position;
    while (proc_read_small(AT_FDCWD, proc_path(task->tid, "syscall").string, line, sizeof line) &&
           proc_parse_syscall(line, &position)) {
        uint64_t address = position.call.active ? position.call.arguments[0] : 0;
        if (!position.running && gil_condition_contains(reader->layout, gil, address))
            return true;
        if (!position.running && !gil_contains(reader->layout, gil, address))
            break;
        if (clock_monotonic() > deadline)
            break;
        clock_sleep(CONFIRM_PAUSE);
    }
    return false;
}

static bool gil_is_unchanged(const struct python_reader *reader, const struct gil *before)
{
    struct gil now = gil_read(reader, before->address);
    return now.holder && now.holder == before->holder && now.switches == before->switches;
}

void gil_confirm(const struct python_reader *reader, struct process_view *view,
                 const gil_waiter_vector *waiters)
{
    int64_t deadline = clock_monotonic() + CONFIRM_PATIENCE;
    VECTOR_EACH (waiter, waiters) {
        struct thread_view *thread = &view->threads[waiter->thread];
        thread->look->held_still = gil_is_unchanged(reader, &waiter->gil) &&
                                   thread_still_asks(reader, &thread->task, waiter->gil.address, deadline) &&
                                   gil_is_unchanged(reader, &waiter->gil);
    }
}
