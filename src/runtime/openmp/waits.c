/* From the constructs at which a team's threads stand to edges of the wait graph. */
#include "base/text.h"
#include "runtime/openmp/team.h"

static const struct {
    enum wait_kind kind;
    const char *name;
} constructs[] = {
    [OMP_BARRIER] = {WAIT_BARRIER, "barrier"},   [OMP_REGION_END] = {WAIT_BARRIER, "parallel"},
    [OMP_CRITICAL] = {WAIT_MUTEX, "critical"},   [OMP_LOCK] = {WAIT_MUTEX, "lock"},
    [OMP_NEST_LOCK] = {WAIT_MUTEX, "nest-lock"}, [OMP_ORDERED] = {WAIT_FUTURE, "ordered"},
    [OMP_TASKS] = {WAIT_FUTURE, "taskwait"},
};

static bool is_in_team(const struct omp_member *member, uint64_t team)
{
    for (size_t i = 0; i < OMP_NESTING_LIMIT && member->teams[i]; i++)
        if (member->teams[i] == team)
            return true;
    return false;
}

/* The workers of a nested team belong to it alone, but are harmless as wakers: their primary thread needs
 * them all. */
static void describe_barrier(const struct inquiry *inquiry, const omp_member_vector *members,
                             const struct omp_member *waiter, struct wait_edge *wait)
{
    uint32_t arrived = 0;
    wait->resource.address = waiter->teams[0] + (waiter->construct == OMP_REGION_END);
    VECTOR_EACH (member, members) {
        if (member->teams[0] == waiter->teams[0] && member->construct == waiter->construct)
            arrived++;
        else if (is_in_team(member, waiter->teams[0]))
            inquiry_set_owner(inquiry, wait, member->thread);
    }
    /* With everybody there, the barrier is opening, or waits for a detached task that anybody may fulfil. */
    if (arrived >= waiter->team_size)
        wait->rule = WAKERS_OPEN;
    wait->inferred = waiter->inferred && wait->wakers.count;
    view_set_number(inquiry->view, wait, ATTRIBUTE_ARRIVED, arrived);
    view_set_number(inquiry->view, wait, ATTRIBUTE_EXPECTED, waiter->team_size);
}

/* Compilers call a section's variable .gomp_critical_user_NAME, and Clang adds ".var". */
static const char *name_section(const struct inquiry *inquiry, uint64_t variable)
{
    static const char prefix[] = ".gomp_critical_user_";
    struct symbol symbol;
    if (!address_space_symbol_at(inquiry->view->space, variable, &symbol) ||
        !string_starts_with(symbol.name, prefix))
        return NULL;
    const char *name = symbol.name + strlen(prefix);
    size_t length = strcspn(name, ".");
    return length ? snapshot_text(inquiry->snapshot, name, length) : NULL;
}

static bool runs_code_of(const struct inquiry *inquiry, const struct omp_member *member,
                         const struct omp_member *waiter)
{
    const struct machine_stack *own = &waiter->thread->machine, *other = &member->thread->machine;
    /* The stack of a library's event loop, such as UCX's, is often cut short. */
    bool is_event_loop = !member->teams[0] && member->thread->look->wait.resource.kind == WAIT_POLL;
    if (waiter->caller >= own->frames.count || (!other->complete && !is_event_loop))
        return true;
    const struct mapping *code = target_mapping_at(inquiry->target, own->frames.items[waiter->caller].pc);
    VECTOR_EACH (frame, &other->frames)
        if (code && frame->pc >= code->start && frame->pc < code->end)
            return true;
    return false;
}

/* The only thread that is neither in the queue, nor done with the region, nor a stranger to that code. */
static const struct omp_member *infer_holder(const struct inquiry *inquiry, const omp_member_vector *members,
                                             const struct omp_member *waiter)
{
    const struct omp_member *holder = NULL;
    VECTOR_EACH (member, members) {
        if ((omp_is_at_lock(member) && member->object == waiter->object) ||
            member->construct == OMP_REGION_END || !runs_code_of(inquiry, member, waiter))
            continue;
        if (holder)
            return NULL;
        holder = member;
    }
    return holder && is_in_team(holder, waiter->teams[0]) ? holder : NULL;
}

static void describe_lock(const struct inquiry *inquiry, const omp_member_vector *members,
                          const struct omp_member *waiter, struct wait_edge *wait)
{
    const struct omp_member *holder =
        waiter->holder ? waiter->holder : infer_holder(inquiry, members, waiter);
    wait->resource.address = waiter->object;
    if (waiter->variable)
        wait->resource.name = waiter->construct == OMP_CRITICAL
                                  ? name_section(inquiry, waiter->variable)
                                  : view_name_address(inquiry->view, waiter->variable);
    if (holder)
        inquiry_set_owner(inquiry, wait, holder->thread);
    wait->inferred = holder && (waiter->inferred || !waiter->holder);
}

struct wait_edge omp_bare_wait(const struct inquiry *inquiry, const struct omp_member *waiter)
{
    struct wait_edge wait = {{constructs[waiter->construct].kind, .address = waiter->futex}, WAKERS_PROCESS};
    view_set_name(inquiry->view, &wait, ATTRIBUTE_OPENMP, constructs[waiter->construct].name);
    return wait;
}

static struct wait_edge describe(const struct inquiry *inquiry, const omp_member_vector *members,
                                 const struct omp_member *waiter)
{
    struct wait_edge wait = omp_bare_wait(inquiry, waiter);
    if (omp_is_at_barrier(waiter))
        describe_barrier(inquiry, members, waiter, &wait);
    else if (omp_is_at_lock(waiter))
        describe_lock(inquiry, members, waiter, &wait);
    return wait;
}

/* Threads that wait alike share one description, which keeps a large team linear. */
static struct wait_edge describe_once(const struct inquiry *inquiry, const omp_member_vector *members,
                                      const struct omp_member *waiter, struct map *described)
{
    const uint64_t key[] = {waiter->construct, waiter->teams[0], waiter->object, waiter->variable,
                            omp_is_at_barrier(waiter) ? 0 : waiter->futex};
    void **slot = map_slot(described, key, sizeof key);
    if (!*slot) {
        struct wait_edge wait = describe(inquiry, members, waiter);
        *slot = arena_copy(inquiry->view->scratch, &wait, sizeof wait);
    }
    return inquiry_copy_wait(inquiry, *slot);
}

void omp_describe_waits(const struct inquiry *inquiry, const omp_member_vector *members)
{
    struct map *described = map_create(inquiry->view->scratch);
    VECTOR_EACH (member, members) {
        if (member->construct == OMP_NO_WAIT)
            continue;
        struct look *look = member->thread->look;
        const char *call = look->wait.call;
        look->wait = describe_once(inquiry, members, member, described);
        look->wait.call = member->futex ? call : NULL;
        if (member->futex)
            continue;
        /* Its registers count its spins. Only the round says whether it gets anywhere. */
        view_set_flag(inquiry->view, &look->wait, ATTRIBUTE_SPINNING, true);
        look->state_digest = member->changes_hands ? (uint64_t)look->time : member->round + 1;
        look->vector_digest = 0;
    }
}
