/* Makes the waits of published threads from what the text said of locks, of their owners and of the GIL. */
#include "import/stacks/drafts.h"

struct wait_maker {
    const struct thread_drafts *drafts;
    const struct draft_process *draft;
    struct snapshot *into;
    struct map *holders, *by_name; /* threads, by the key of a lock that they hold, and by name */
    struct map *initialisers; /* threads, by the name of a Java class whose static initialiser they are in */
    pid_t last_made_id;
};

static struct look *look_of(const struct draft_thread *thread)
{
    return &thread->published->looks.items[0];
}

static enum wait_kind kind_by_stack(const struct wait_maker *maker, const struct draft_thread *thread)
{
    return knowledge_stack_wait(maker->drafts->knowledge, thread->stack);
}

/* Wakers are named by id, so an owner that the dump prints without one gets the lowest that is free. */
static pid_t id_of(struct wait_maker *maker, const struct draft_thread *owner)
{
    struct thread *thread = owner->published;
    while (!thread->tid)
        if (!snapshot_find_thread(maker->into, thread->process, ++maker->last_made_id))
            snapshot_identify_thread(maker->into, thread, maker->last_made_id);
    return thread->tid;
}

static void set_owner(struct wait_maker *maker, const struct draft_thread *waiter, enum wait_kind kind,
                      struct waker owner, bool inferred)
{
    struct look *look = look_of(waiter);
    look->held_still = true;
    look->wait = (struct wait_edge){.resource = {kind, .address = waiter->locks.address,
                                                 .name = snapshot_string(maker->into, waiter->locks.name)},
                                    .rule = WAKERS_ALL,
                                    .inferred = inferred};
    VECTOR_PUSH(&maker->into->arena, &look->wait.wakers, owner);
}

static void index_initialisers(struct wait_maker *maker, struct draft_thread *thread)
{
    static const char suffix[] = ".<clinit>";
    for (size_t i = 0; i < thread->stack->depth; i++) {
        const char *name = thread->stack->frames[i]->name;
        if (string_ends_with(name, suffix))
            *map_slot(maker->initialisers, name, strlen(name) - strlen(suffix)) = thread;
    }
}

static void index_threads(struct wait_maker *maker)
{
    VECTOR_EACH (each, &maker->draft->threads) {
        struct draft_thread *thread = *each;
        VECTOR_EACH (address, &thread->locks.held)
            *map_slot(maker->holders, (uint64_t[]){*address, thread->locks.moment}, 2 * sizeof(uint64_t)) =
                thread;
        if (!thread->name)
            continue;
        index_initialisers(maker, thread);
        /* A name that two threads share identifies neither. */
        void **named = map_slot(maker->by_name, &thread->name, sizeof thread->name);
        *named = *named ? (void *)maker : thread;
    }
}

static const struct draft_thread *find_holder(const struct wait_maker *maker,
                                              const struct printed_locks *locks)
{
    const struct draft_thread *holder =
        map_find(maker->holders, (uint64_t[]){locks->address, locks->moment}, 2 * sizeof(uint64_t));
    const char *name = holder ? NULL : drafts_find_holder(maker->drafts, locks);
    const void *named = name ? map_find(maker->by_name, &name, sizeof name) : NULL;
    return named && named != maker ? named : holder;
}

static void add_stated_wait(struct wait_maker *maker, const struct draft_thread *waiter)
{
    const struct printed_locks *locks = &waiter->locks;
    const struct draft_thread *holder = locks->kind == WAIT_MUTEX ? find_holder(maker, locks) : NULL;
    /* Two class loaders can each have a class of that name, so this holder is inferred. */
    bool awaits_class = locks->kind == WAIT_STATIC_INIT && locks->name;
    if (awaits_class)
        holder = map_find(maker->initialisers, locks->name, strlen(locks->name));
    if (holder && !(awaits_class && holder == waiter))
        set_owner(maker, waiter, locks->kind, (struct waker){maker->draft->pid, id_of(maker, holder)},
                  awaits_class);
    else
        look_of(waiter)->wait.resource = (struct resource){locks->kind, .address = locks->address,
                                                           .name = snapshot_string(maker->into, locks->name)};
}

static bool expression_names(const char *expression, const char *symbol)
{
    size_t length = symbol ? strcspn(symbol, "+") : 0;
    expression = expression && length ? expression + strspn(expression, "*&(") : "";
    return length && strncmp(expression, symbol, length) == 0 && !is_word_character(expression[length]);
}

/* A mutex that is printed without its address is taken for the one that the current thread waits for, unless
 * another is printed there too. */
static bool is_about_context(const struct wait_maker *maker, const struct owner_claim *claim)
{
    VECTOR_EACH (other, &maker->draft->claims)
        if (other->context == claim->context && other->tid != claim->tid)
            return false;
    bool names_variable = claim->expression && !strpbrk(claim->expression, "*>") &&
                          !string_starts_with(claim->expression, "mutex");
    return !claim->address && !(names_variable && claim->context->locks.name);
}

static void add_claimed_waits(struct wait_maker *maker, const struct owner_claim *claim)
{
    struct waker owner = {maker->draft->pid, claim->tid};
    if (claim->kind) {
        bool is_sibling = snapshot_find_thread(maker->into, claim->context->published->process, claim->tid);
        set_owner(maker, claim->context, claim->kind,
                  is_sibling ? owner : (struct waker){claim->tid, claim->tid}, true);
        return;
    }
    bool guessed = is_about_context(maker, claim);
    VECTOR_EACH (each, &maker->draft->threads) {
        const struct printed_locks *locks = &(*each)->locks;
        bool named = claim->address
                         ? claim->address == locks->address
                         : expression_names(claim->expression, locks->name) && !strchr(locks->name, '+');
        bool alike =
            *each == claim->context || (locks->address && locks->address == claim->context->locks.address);
        bool related = !claim->address && expression_names(claim->expression, locks->name);
        if ((named || (alike && (guessed || related))) && kind_by_stack(maker, *each) == WAIT_MUTEX)
            set_owner(maker, *each, WAIT_MUTEX, owner, !named);
    }
}

/* The GIL changes hands all the time, so its holder proves nothing. */
static void add_gil_waits(struct wait_maker *maker, const struct draft_thread *holder)
{
    pid_t tid = id_of(maker, holder);
    VECTOR_LAST(&holder->published->process->looks).gil_holder = tid;
    VECTOR_EACH (thread, &maker->draft->threads)
        if (*thread != holder && kind_by_stack(maker, *thread) == WAIT_GIL)
            set_owner(maker, *thread, WAIT_GIL, (struct waker){maker->draft->pid, tid}, true);
}

void owners_publish(const struct thread_drafts *drafts, const struct draft_process *draft,
                    struct snapshot *into)
{
    AUTO_ARENA struct arena scratch = {0};
    struct wait_maker maker = {drafts, draft, into};
    VECTOR_EACH (thread, &draft->threads) {
        if (!(*thread)->locks.kind) {
            look_of(*thread)->wait.resource.name = snapshot_string(into, (*thread)->locks.name);
            continue;
        }
        if (!maker.holders) {
            maker.holders = map_create(&scratch);
            maker.by_name = map_create(&scratch);
            maker.initialisers = map_create(&scratch);
            index_threads(&maker);
        }
        add_stated_wait(&maker, *thread);
    }
    VECTOR_EACH (claim, &draft->claims)
        add_claimed_waits(&maker, claim);
    if (draft->gil_holder)
        add_gil_waits(&maker, draft->gil_holder);
}
