#include "analyze/findings/chains.h"

#include "analyze/findings/weight.h"

struct tying {
    struct arena *arena;
    const struct diagnosis *diagnosis;
    const bool *deadlocked;
    struct chain_set set;
    struct claim *claims;
    size_t *held_leads; /* by resource: how many of its leads are claimed */
    uint32_t *visits;   /* by actor: the number of the last walk that passed it */
    uint32_t walks;
    actor_vector pending; /* claimed, but their waiters not yet */
    struct map *by_topic;
};

static struct claim *claim_of(const struct tying *tying, const struct thread *thread)
{
    return &tying->claims[graph_thread(tying->diagnosis, thread)->index];
}

static void claim(struct tying *tying, struct chain *chain, const struct actor *actor,
                  const struct actor *behind)
{
    if (tying->claims[actor->index].chain)
        return;
    tying->claims[actor->index] = (struct claim){chain, behind};
    VECTOR_PUSH(tying->arena, &tying->pending, actor);
    if (actor->kind == ACTOR_THREAD)
        VECTOR_PUSH(tying->arena, behind ? &chain->queued : &chain->roots, actor->thread);
}

static bool keeps_waiting(const struct tying *tying, const struct actor *actor)
{
    return actor->kind != ACTOR_THREAD || tying->deadlocked[actor->index] ||
           thread_activity(tying->diagnosis, actor->thread) != ACTIVITY_WORKING;
}

/* Children keep a thread on a pipe from their parent, to learn of its end. Only a hang makes that a wait. */
static bool is_victim(const struct tying *tying, const struct chain *chain, const struct actor *actor)
{
    bool only_listens = actor->kind == ACTOR_THREAD && !chain->is_hang &&
                        wait_kind_has(actor->edge.resource->kind, TRAIT_CHANNEL) &&
                        !diagnosis_of_thread(tying->diagnosis, actor->thread)->progress.on_main_line;
    return keeps_waiting(tying, actor) && !only_listens;
}

/* A stranger at the other end of a pipe or a socket holds nobody up, unless it surely hangs. */
static bool holds_up(struct tying *tying, const struct actor *lead, const struct resource_node *resource)
{
    size_t held = ++tying->held_leads[resource->index];
    if (resource->needs_all)
        return held == 1;
    bool is_stranger = lead->thread->process->outside && resource->kind != WAIT_NONE;
    return resource->leads_are_all && held == resource->leads.count &&
           (!is_stranger || tying->claims[lead->index].chain->is_hang);
}

/* A rank may wait for its own worker through something that no edge shows. */
static void hold_up_rank(struct tying *tying, struct chain *chain, const struct actor *root)
{
    const struct rank *rank = diagnosis_of_process(tying->diagnosis, root->thread->process)->rank;
    if (rank && !rank->call.name && !thread_advances(tying->diagnosis, rank->thread))
        claim(tying, chain, graph_thread(tying->diagnosis, rank->thread), root);
}

static void claim_waiters(struct tying *tying)
{
    actor_vector hung_roots = {0};
    for (size_t next = 0, next_root = 0; next < tying->pending.count; next++) {
        const struct actor *actor = tying->pending.items[next];
        struct claim own = tying->claims[actor->index];
        if (own.chain->is_hang && !own.behind)
            VECTOR_PUSH(tying->arena, &hung_roots, actor);
        VECTOR_EACH (resource, &actor->provides) {
            bool held = holds_up(tying, actor, *resource);
            for (size_t i = 0; held && i < (*resource)->waiters.count; i++) {
                if (is_victim(tying, own.chain, (*resource)->waiters.items[i]))
                    claim(tying, own.chain, (*resource)->waiters.items[i], actor);
            }
        }
        for (; next + 1 == tying->pending.count && next_root < hung_roots.count; next_root++)
            hold_up_rank(tying, tying->claims[hung_roots.items[next_root]->index].chain,
                         hung_roots.items[next_root]);
    }
    tying->pending.count = 0;
}

/* A server outside the job waits for its client's next request, which does not make the client the cause. */
static bool awaits_client(const struct actor *actor, const struct actor *lead)
{
    if (actor->kind != ACTOR_THREAD || !actor->thread->process->outside || lead->thread->process->outside)
        return false;
    const struct resource *resource = &thread_look(actor->thread)->wait.resource;
    return resource->kind == WAIT_SOCKET_READ &&
           !attributes_have(&resource->attributes, ATTRIBUTE_AWAITS_REPLY);
}

/* A rank's socket may lead to a server in another rank, whose main thread only waits for the late one. */
static bool leads_back_to_ranks(const struct tying *tying, const struct actor *actor,
                                const struct actor *lead)
{
    return actor->kind == ACTOR_THREAD &&
           diagnosis_of_process(tying->diagnosis, actor->thread->process)->rank &&
           lead->kind == ACTOR_PROCESS && wait_kind_has(actor->edge.resource->kind, TRAIT_CHANNEL) &&
           actor_waits_for_ranks(graph_thread(tying->diagnosis, lead->thread));
}

/* Of several wakers, one that does not rest is the likelier culprit. */
static const struct actor *choose_lead(const struct tying *tying, const struct actor *actor)
{
    const struct resource_node *resource = actor->edge.resource;
    const struct actor *chosen = NULL;
    /* A launcher only passes its own input on. */
    if (actor->kind == ACTOR_THREAD && diagnosis_of_process(tying->diagnosis, actor->thread->process)->rank &&
        attributes_have(&thread_look(actor->thread)->wait.resource.attributes, ATTRIBUTE_STANDARD_INPUT))
        return NULL;
    if (!resource || !resource->leads_are_all || actor_waits_for_ranks(actor) || !keeps_waiting(tying, actor))
        return NULL;
    VECTOR_EACH (lead, &resource->leads) {
        if (tying->visits[(*lead)->index] == tying->walks || awaits_client(actor, *lead) ||
            actor_is_idle_worker(*lead) || leads_back_to_ranks(tying, actor, *lead))
            continue;
        if (tying->claims[(*lead)->index].chain ||
            !diagnosis_of_thread(tying->diagnosis, (*lead)->thread)->progress.rests)
            return *lead;
        chosen = chosen ? chosen : *lead;
    }
    return chosen;
}

/* The actors from the thread to the root of its wait, or to the first that is claimed. It ends in a thread or
 * a claimed actor. */
static actor_vector walk_to_root(struct tying *tying, const struct thread *thread)
{
    actor_vector path = {0};
    tying->walks++;
    const struct actor *actor = graph_thread(tying->diagnosis, thread);
    do {
        tying->visits[actor->index] = tying->walks;
        VECTOR_PUSH(tying->arena, &path, actor);
        if (tying->claims[actor->index].chain)
            return path;
        actor = choose_lead(tying, actor);
    } while (actor);
    while (VECTOR_LAST(&path)->kind != ACTOR_THREAD)
        path.count--;
    return path;
}

static struct chain *new_chain(struct tying *tying, const struct clue *clue)
{
    struct chain *chain =
        *VECTOR_PUSH(tying->arena, &tying->set.chains, ARENA_NEW(tying->arena, struct chain, 1));
    chain->is_hang = clue_weigh(tying->diagnosis, clue).confidence != CONFIDENCE_POSSIBLE;
    return chain;
}

static struct chain *chain_for_topic(struct tying *tying, const struct clue *clue)
{
    if (!clue->topic)
        return new_chain(tying, clue);
    uint64_t key[] = {clue->kind, clue->topic};
    struct chain **chain = (struct chain **)map_slot(tying->by_topic, key, sizeof key);
    return *chain ? *chain : (*chain = new_chain(tying, clue));
}

static void add_to_chain(struct tying *tying, struct chain *chain, const struct clue *clue)
{
    VECTOR_PUSH(tying->arena, &chain->clues, clue);
    const struct actor *culprit =
        clue->threads.count ? graph_thread(tying->diagnosis, clue->threads.items[0]) : NULL;
    VECTOR_EACH (thread, &clue->threads)
        claim(tying, chain, graph_thread(tying->diagnosis, *thread), NULL);
    VECTOR_EACH (victim, &clue->victims)
        claim(tying, chain, graph_thread(tying->diagnosis, *victim), culprit);
}

/* It stands beside the chains, and claims nothing. */
static void add_apart(struct tying *tying, const struct clue *clue)
{
    struct chain *chain = chain_for_topic(tying, clue);
    VECTOR_PUSH(tying->arena, &chain->clues, clue);
    if (clue->threads.count)
        VECTOR_PUSH(tying->arena, &chain->roots, clue->threads.items[0]);
}

/* A knot is one with any of its threads. Any other clue is about its first. */
static struct chain *chain_holding(const struct tying *tying, const struct clue *clue)
{
    size_t count = clue->class == CLUE_KNOT || clue->class == CLUE_RANKS ? clue->threads.count : 1;
    for (size_t i = 0; i < count && i < clue->threads.count; i++) {
        if (claim_of(tying, clue->threads.items[i])->chain)
            return claim_of(tying, clue->threads.items[i])->chain;
    }
    return NULL;
}

static void start_at_root(struct tying *tying, const struct clue *clue)
{
    actor_vector path = walk_to_root(tying, clue->threads.items[0]);
    struct chain *chain = tying->claims[VECTOR_LAST(&path)->index].chain;
    chain = chain ? chain : chain_for_topic(tying, clue);
    for (size_t i = path.count; i-- > 0;)
        claim(tying, chain, path.items[i], i + 1 < path.count ? path.items[i + 1] : NULL);
    add_to_chain(tying, chain, clue);
}

static bool is_symptom(const struct clue *clue)
{
    return clue->class == CLUE_SYMPTOM || clue->class == CLUE_FALLBACK || clue->kind == FOUND_RANK_LATE;
}

/* Of a job's late ranks, only the first class starts a chain, unless a hang already explains another. */
static bool may_start_chain(struct tying *tying, const struct clue *clue)
{
    if (clue->doubts & DOUBT_MOVED_ON)
        return false;
    return clue->kind != FOUND_RANK_LATE || !claim_of(tying, clue->victims.items[0])->chain;
}

static void tie_clue(struct tying *tying, const struct clue *clue, bool may_start)
{
    struct chain *chain = chain_holding(tying, clue);
    if (clue->class == CLUE_REMARK)
        add_apart(tying, clue);
    else if (chain && clue->class == CLUE_RANKS)
        add_to_chain(tying, chain, clue);
    else if (chain)
        VECTOR_PUSH(tying->arena, &chain->clues, clue);
    else if (may_start && is_symptom(clue))
        start_at_root(tying, clue);
    else if (may_start)
        add_to_chain(tying, chain_for_topic(tying, clue), clue);
}

/* All the roots of a class are claimed before their waiters, so that two causes stay two chains. */
static void tie_class(struct tying *tying, const clue_vector *clues, enum clue_class class)
{
    clue_list unheld = {0};
    VECTOR_EACH (clue, clues) {
        if (clue->class == class && class == CLUE_RANKS && chain_holding(tying, clue))
            tie_clue(tying, clue, false);
        else if (clue->class == class)
            VECTOR_PUSH(tying->arena, &unheld, clue);
    }
    VECTOR_EACH (clue, &unheld) {
        tie_clue(tying, *clue, may_start_chain(tying, *clue));
        if (is_symptom(*clue))
            claim_waiters(tying);
    }
    claim_waiters(tying);
}

struct chain_set chains_tie(struct arena *arena, const struct diagnosis *diagnosis, const clue_vector *clues,
                            const bool *deadlocked)
{
    static const enum clue_class order[] = {CLUE_KNOT,    CLUE_CAUSE,    CLUE_RANKS,
                                            CLUE_SYMPTOM, CLUE_FALLBACK, CLUE_REMARK};
    const struct graph *graph = &diagnosis->graph;
    struct tying tying = {
        arena,
        diagnosis,
        deadlocked,
        .claims = ARENA_NEW(arena, struct claim, graph->actors.count),
        .held_leads = ARENA_NEW(arena, size_t, graph->resources.count),
        .visits = ARENA_NEW(arena, uint32_t, graph->actors.count),
        .by_topic = map_create(arena),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(order); i++)
        tie_class(&tying, clues, order[i]);
    tying.set.claims = tying.claims;
    return tying.set;
}
