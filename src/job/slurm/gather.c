#include "job/slurm/gather.h"

#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/map.h"
#include "job/slurm/answers.h"
#include "job/slurm/node.h"
#include "job/slurm/srun.h"
#include "snapshot/format.h"

#define STEP_START_TIME (10 * SECOND)
#define SRUN_EXIT_TIME SECOND

enum {
    DEFAULT_FAN_OUT = 32,
    TIMEOUTS_IN_ALL = 3, /* no node is asked again after this many node timeouts */
    COMPLAINT_LIMIT = 2000,
};

/* One srun, which asks some nodes. It is free while it has no pid. */
struct gathering_step {
    struct child srun;
    struct arena arena;
    VECTOR(struct node *) nodes;
    struct map *nodes_by_name;
    int64_t deadline;
    struct text unread, errors;
};

struct gathering {
    struct arena arena;
    const struct slurm_job *job;
    const struct gather_options *options;
    struct batch batch;
    node_vector nodes;
    struct gathering_step *steps;
    struct pollfd *pipes; /* by step and stream */
    size_t step_count, answered;
    int64_t last_call;
};

static int64_t node_timeout(const struct gather_options *options)
{
    int64_t usual = STEP_START_TIME + options->diagnose->window + options->diagnose->capture.timeout;
    return options->node_timeout ? options->node_timeout : usual;
}

static void take_line(struct gathering *gathering, const struct gathering_step *step, char *text)
{
    struct relay_line line;
    if (!relay_parse(text, &line))
        return;
    struct node *node = map_find(step->nodes_by_name, line.node, strlen(line.node));
    if (!node || node->state != NODE_ASKED)
        return;
    node_take_line(&gathering->batch, node, &line);
    if (node->state != NODE_ANSWERED)
        return;
    gathering->answered++;
    if (gathering->options->on_progress)
        gathering->options->on_progress(gathering->answered, gathering->job->nodes.count);
}

static void step_read_output(struct gathering *gathering, struct gathering_step *step)
{
    struct text *unread = &step->unread;
    child_read(&step->srun, CHILD_OUTPUT, unread);
    size_t done = 0;
    for (char *end;
         done < unread->length && (end = memchr(unread->bytes + done, '\n', unread->length - done));) {
        *end = '\0';
        take_line(gathering, step, unread->bytes + done);
        done = end + 1 - unread->bytes;
    }
    if (done)
        memmove(unread->bytes, unread->bytes + done, unread->length - done);
    text_truncate(unread, unread->length - done > INPUT_LINE_LIMIT ? 0 : unread->length - done);
}

/* `refused` is whether srun ended by itself: asking for fewer resources does not help a silent node. */
static void step_release(struct gathering *gathering, struct gathering_step *step, const char *reason,
                         bool refused)
{
    VECTOR_EACH (each, &step->nodes) {
        struct node *node = *each;
        if (node->state != NODE_ASKED)
            continue;
        node_fail(gathering->batch.job, node, reason);
        bool alone = step->nodes.count == 1;
        if (alone && (!refused || !node->place->gpus || node->attempt == ATTEMPT_WITHOUT_GPUS))
            continue;
        node->attempt = alone ? ATTEMPT_WITHOUT_GPUS : ATTEMPT_ALONE;
        node->state = NODE_WAITING;
    }
    text_deinit(&step->unread);
    text_deinit(&step->errors);
    arena_deinit(&step->arena);
}

static bool can_share_step(const struct node *first, const struct node *other)
{
    return other->state == NODE_WAITING && other->attempt == first->attempt &&
           other->place->component == first->place->component && other->place->gpus == first->place->gpus;
}

/* Takes `first`, and the later nodes that the same srun can ask, up to its share of the job. */
static void step_take_nodes(struct gathering *gathering, struct gathering_step *step, struct node *first)
{
    size_t share =
        first->attempt == ATTEMPT_WITH_OTHERS ? howmany(gathering->nodes.count, gathering->step_count) : 1;
    step->nodes_by_name = map_create(&step->arena);
    for (struct node *node = first; node <= &VECTOR_LAST(&gathering->nodes) && step->nodes.count < share;
         node++) {
        if (!can_share_step(first, node))
            continue;
        node->state = NODE_ASKED;
        VECTOR_PUSH(&step->arena, &step->nodes, node);
        *map_slot(step->nodes_by_name, node->place->name, strlen(node->place->name)) = node;
    }
}

static void step_start(struct gathering *gathering, struct gathering_step *step, struct node *first)
{
    int64_t timeout = node_timeout(gathering->options);
    *step = (struct gathering_step){.deadline = clock_monotonic() + timeout};
    step_take_nodes(gathering, step, first);
    const struct slurm_component *component = first->place->component;
    struct srun_request request = {
        .component = component,
        .gpus_per_node = first->place->gpus,
        .without_gpus = first->attempt == ATTEMPT_WITHOUT_GPUS,
        .arguments = node_arguments(&step->arena, component->selector, gathering->options->diagnose),
        .time_limit = timeout,
    };
    VECTOR_EACH (node, &step->nodes)
        VECTOR_PUSH(&step->arena, &request.nodes, (*node)->place->name);
    struct program srun = srun_program(&step->arena, &request);
    struct error *error = child_start(&step->srun, &srun);
    if (error)
        step_release(gathering, step, error->message, false);
    error_destroy(error);
}

static void step_finish(struct gathering *gathering, struct gathering_step *step)
{
    AUTO_TEXT struct text reason = {0};
    const char *complaint = srun_complaint(&step->errors);
    bool ended = child_is_silent(&step->srun);
    if (!ended)
        text_append_format(&reason, "no answer in %s",
                           duration_format(node_timeout(gathering->options)).string);
    else
        text_append(&reason, complaint ? complaint : "srun ended without an answer");
    child_finish(&step->srun, clock_monotonic() + (ended ? SRUN_EXIT_TIME : 0));
    step_release(gathering, step, text_string(&reason), ended);
}

static void start_free_steps(struct gathering *gathering)
{
    struct gathering_step *step = gathering->steps, *end = step + gathering->step_count;
    VECTOR_EACH (node, &gathering->nodes) {
        while (step < end && step->srun.pid)
            step++;
        if (step < end && node->state == NODE_WAITING && clock_monotonic() < gathering->last_call)
            step_start(gathering, step, node);
    }
}

/* False if no srun is left. */
static bool wait_for_steps(struct gathering *gathering)
{
    int64_t deadline = INT64_MAX;
    for (size_t i = 0; i < gathering->step_count; i++) {
        const struct gathering_step *step = &gathering->steps[i];
        for (int stream = 0; stream < CHILD_STREAM_COUNT; stream++)
            gathering->pipes[i * CHILD_STREAM_COUNT + stream] =
                (struct pollfd){step->srun.pipes[stream], POLLIN};
        if (step->srun.pid)
            deadline = MIN(deadline, step->deadline);
    }
    if (deadline == INT64_MAX)
        return false;
    poll(gathering->pipes, gathering->step_count * CHILD_STREAM_COUNT, clock_milliseconds_until(deadline));
    return true;
}

/* A node whose answer waits to be read is not silent, so the time spent on merging counts against none. */
static void read_answers(struct gathering *gathering, struct gathering_step *step)
{
    int64_t began = clock_monotonic();
    size_t answered = gathering->answered;
    step_read_output(gathering, step);
    if (gathering->answered == answered)
        return;
    int64_t spent = clock_monotonic() - began;
    for (size_t i = 0; i < gathering->step_count; i++)
        gathering->steps[i].deadline += spent;
}

static void serve_steps(struct gathering *gathering)
{
    bool freed = false;
    for (size_t i = 0; i < gathering->step_count; i++) {
        struct gathering_step *step = &gathering->steps[i];
        const struct pollfd *pipes = &gathering->pipes[i * CHILD_STREAM_COUNT];
        if (pipes[CHILD_OUTPUT].revents)
            read_answers(gathering, step);
        if (pipes[CHILD_ERRORS].revents) {
            child_read(&step->srun, CHILD_ERRORS, &step->errors);
            text_truncate(&step->errors, MIN(step->errors.length, COMPLAINT_LIMIT));
        }
        if (step->srun.pid && (child_is_silent(&step->srun) || clock_monotonic() >= step->deadline)) {
            step_finish(gathering, step);
            freed = true;
        }
    }
    if (freed)
        start_free_steps(gathering);
}

struct error *gather_job(const struct slurm_job *job, const struct gather_options *options,
                         struct snapshot *snapshot, size_t *lost)
{
    struct gathering gathering = {
        .job = job,
        .options = options,
        .batch = {snapshot, options->diagnose->rules},
        .step_count = MIN(options->fan_out ? options->fan_out : DEFAULT_FAN_OUT, job->nodes.count),
        .last_call = clock_monotonic() + TIMEOUTS_IN_ALL * node_timeout(options),
    };
    gathering.steps = ARENA_NEW(&gathering.arena, struct gathering_step, gathering.step_count);
    gathering.pipes = ARENA_NEW(&gathering.arena, struct pollfd, gathering.step_count * CHILD_STREAM_COUNT);
    const char *unasked = snapshot_string(snapshot, "the other nodes took all the time");
    VECTOR_EACH (place, &job->nodes)
        VECTOR_PUSH(&gathering.arena, &gathering.nodes, {.place = place, .failure = unasked});
    for (size_t i = 0; i < gathering.step_count; i++)
        gathering.steps[i].srun.pipes[CHILD_OUTPUT] = gathering.steps[i].srun.pipes[CHILD_ERRORS] = -1;
    start_free_steps(&gathering);
    while (wait_for_steps(&gathering))
        serve_steps(&gathering);
    struct error *error = batch_flush(&gathering.batch);
    error = error ? error : nodes_account_for(snapshot, &gathering.nodes, job);
    if (lost)
        *lost = job->nodes.count - gathering.answered;
    arena_deinit(&gathering.arena);
    return error;
}

int64_t gather_longest_delay(const struct gather_options *options)
{
    return (TIMEOUTS_IN_ALL + 1) * node_timeout(options);
}
