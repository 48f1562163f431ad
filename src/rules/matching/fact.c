#include "rules/matching/fact.h"

#include "base/signal_names.h"
#include "base/text.h"
#include "gpu_status/activity.h"
#include "rules/wait_words.h"

static const char *const source_names[] = {"live", "core", "text"};

const struct thread *process_spokesman(const struct process *process)
{
    VECTOR_EACH (thread, &process->threads)
        if (process->fatal_tid && (*thread)->tid == process->fatal_tid)
            return *thread;
    return process->threads.count ? process->threads.items[0] : NULL;
}

static void add_word(struct fact_query *query, const char *word)
{
    if (word)
        VECTOR_PUSH(query->arena, &query->words, word);
}

static void add_words(struct fact_query *query, const char *const *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_word(query, more[i]);
}

static void add_flag(struct fact_query *query, bool flag)
{
    add_word(query, flag ? "true" : "false");
}

static void add_signal(struct fact_query *query, int number)
{
    if (number)
        add_word(query, signal_name_of(number) ? signal_name_of(number)
                                               : arena_format(query->arena, "SIG%d", number));
}

static void observe_wait(struct fact_query *query)
{
    enum wait_kind kind = thread_look(query->thread)->wait.resource.kind;
    add_word(query, wait_kind_names[kind]);
    if (wait_kind_has(kind, TRAIT_LOCK))
        add_word(query, "lock");
}

static void list_waits(struct fact_query *query)
{
    add_word(query, "lock");
    add_words(query, wait_kind_names, WAIT_KIND_COUNT);
}

static void observe_object(struct fact_query *query)
{
    add_word(query, thread_look(query->thread)->wait.resource.name);
}

static void observe_detail(struct fact_query *query)
{
    add_word(query, wait_remark(query->arena, &thread_look(query->thread)->wait));
}

static void observe_attribute(struct fact_query *query, enum attribute_key key)
{
    VECTOR_EACH (attribute, &thread_look(query->thread)->wait.resource.attributes)
        if (attribute->key == key)
            add_word(query, attribute_value_text(query->arena, attribute));
    if (attribute_types[key] == ATTRIBUTE_IS_FLAG && query->words.count == 0)
        add_flag(query, false);
}

#define ATTRIBUTE_OBSERVER(constant, name, type)                                                             \
    static void observe_##constant(struct fact_query *query)                                                 \
    {                                                                                                        \
        observe_attribute(query, constant);                                                                  \
    }
ATTRIBUTES(ATTRIBUTE_OBSERVER)
#define ATTRIBUTE_FACT(constant, name, type)                                                                 \
    {name, observe_##constant, .is_flag = ATTRIBUTE_IS_##type == ATTRIBUTE_IS_FLAG},

static void observe_retried(struct fact_query *query)
{
    add_flag(query, thread_look(query->thread)->wait.retried);
}

static void observe_timed(struct fact_query *query)
{
    add_flag(query, thread_look(query->thread)->wait.timed);
}

static void observe_shared(struct fact_query *query)
{
    add_flag(query, thread_look(query->thread)->wait.resource.shared);
}

static void observe_state(struct fact_query *query)
{
    if (thread_look(query->thread)->state)
        add_word(query, arena_copy_text(query->arena, &thread_look(query->thread)->state, 1));
}

static void observe_name(struct fact_query *query)
{
    add_word(query, query->thread->python_name);
    add_word(query, query->thread->name);
}

static void observe_handled_signal(struct fact_query *query)
{
    add_signal(query, thread_look(query->thread)->handled_signal);
}

static void observe_fatal_signal(struct fact_query *query)
{
    const struct process *process = query->thread->process;
    if (process->fatal_tid ? query->thread->tid == process->fatal_tid : query->thread->index == 0)
        add_signal(query, process->fatal_signal);
}

static void observe_exceptions(struct fact_query *query)
{
    VECTOR_EACH (exception, &query->thread->exceptions)
        add_word(query, exception->type ? exception->type : "unknown");
}

static void observe_forked(struct fact_query *query)
{
    add_flag(query, query->thread->process->forked);
}

static void observe_modules(struct fact_query *query)
{
    add_words(query, query->thread->process->modules.items, query->thread->process->modules.count);
}

static void observe_environment(struct fact_query *query)
{
    add_words(query, query->thread->process->environment.items, query->thread->process->environment.count);
}

static void observe_log(struct fact_query *query)
{
    add_words(query, query->thread->process->log_lines.items, query->thread->process->log_lines.count);
}

static void observe_source(struct fact_query *query)
{
    add_word(query, source_names[query->thread->process->source]);
}

static void observe_main(struct fact_query *query)
{
    const struct thread *thread = query->thread;
    add_flag(query, (thread->tid && thread->tid == thread->process->pid) ||
                        string_equals(thread->python_name, "MainThread"));
}

static void observe_gil(struct fact_query *query)
{
    const struct thread *thread = query->thread;
    const struct process *process = thread->process;
    add_flag(query,
             thread->tid && process->looks.count && VECTOR_LAST(&process->looks).gil_holder == thread->tid);
}

/* An owner that is gone from a forked child was either left in the parent, or began and ended in the child.
 * Ids rise with time, except when they wrap, so the parent is asked too. */
static void observe_inherited(struct fact_query *query)
{
    const struct process *process = query->thread->process;
    const struct wait_edge *wait = &thread_look(query->thread)->wait;
    if (!process->forked || wait->rule != WAKERS_GONE) {
        add_flag(query, false);
        return;
    }
    pid_t owner = wait->wakers.count ? wait->wakers.items[0].tid : 0;
    const struct process *parent = snapshot_find_process(query->snapshot, process->host, process->parent_pid);
    add_flag(query, owner < process->pid || (parent && snapshot_find_thread(query->snapshot, parent, owner)));
}

static void observe_ranked(struct fact_query *query)
{
    add_flag(query, query->thread->process->rank != NO_RANK);
}

static void observe_gpu(struct fact_query *query)
{
    add_word(query, gpu_activity_names[gpu_activity_of(query->snapshot, query->thread->process)]);
}

static void list_gpu_states(struct fact_query *query)
{
    add_words(query, gpu_activity_names, GPU_ACTIVITY_COUNT);
}

static void list_sources(struct fact_query *query)
{
    add_words(query, source_names, ARRAY_LENGTH(source_names));
}

const struct fact facts[] = {{"wait", observe_wait, .list_choices = list_waits, .of_wait_kind = true},
                             {"object", observe_object},
                             {"detail", observe_detail},
                             {"timed", observe_timed, .is_flag = true},
                             {"retried", observe_retried, .is_flag = true},
                             {"shared", observe_shared, .is_flag = true},
                             {"inherited", observe_inherited, .is_flag = true},
                             {"holds-gil", observe_gil, .is_flag = true},
                             {"state", observe_state},
                             {"name", observe_name},
                             {"main", observe_main, .is_flag = true},
                             {"signal", observe_handled_signal},
                             {"fatal-signal", observe_fatal_signal},
                             {"exception", observe_exceptions},
                             {"forked", observe_forked, .of_process = true, .is_flag = true},
                             {"ranked", observe_ranked, .of_process = true, .is_flag = true},
                             {"gpu", observe_gpu, .of_process = true, .list_choices = list_gpu_states},
                             {"module", observe_modules, .of_process = true},
                             {"environment", observe_environment, .of_process = true},
                             {"log", observe_log, .of_process = true},
                             {"source", observe_source, .of_process = true, .list_choices = list_sources},
                             ATTRIBUTES(ATTRIBUTE_FACT)};
const size_t fact_count = ARRAY_LENGTH(facts);

const struct fact *fact_find(const char *key)
{
    for (size_t i = 0; i < fact_count; i++)
        if (strcmp(facts[i].key, key) == 0)
            return &facts[i];
    return NULL;
}

void **stated_fact_slot(struct map *stated, const struct fact *fact, const struct thread *thread)
{
    size_t key[] = {fact - facts, fact->of_process ? 0 : thread->index};
    return map_slot(stated, key, sizeof key);
}

void fact_observe(const struct fact *fact, struct fact_query *query)
{
    const string_vector *stated =
        query->stated ? *stated_fact_slot(query->stated, fact, query->thread) : NULL;
    query->words.count = 0;
    if (stated)
        add_words(query, stated->items, stated->count);
    else
        fact->observe(query);
}
