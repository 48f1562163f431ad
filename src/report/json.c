/* The JSON report (docs/reference.md). Long arrays are written an element at a time, to keep memory flat. */
#include <inttypes.h>
#include <jansson.h>

#include "analyze/roles.h"
#include "base/clock.h"
#include "base/text.h"
#include "report/formats.h"
#include "report/gpu/gpu.h"
#include "report/json_groups.h"
#include "report/json_string.h"
#include "report/words/finding.h"
#include "report/words/ranks.h"
#include "report/words/wording.h"
#include "rules/wait_words.h"
#include "snapshot/crowd.h"
#include "snapshot/fold/fold.h"

enum {
    REPORT_FORMAT_VERSION = 1,
    /* Each worker of a pool has all the others as wakers, so their lists grow with the square of its size. */
    MOST_REPEATED_WAKERS = 40000,
};

struct json_writer {
    const struct diagnosis *diagnosis;
    FILE *stream;
    struct snapshot *unpacked; /* holds the looks of one process's twins */
    uint32_t *stack_numbers;   /* by stack index: its place in the report plus one, or 0 */
    VECTOR(const struct stack *) stacks;
    struct map *crowds;  /* gives the first thread that waits for each */
    size_t repeats_left; /* how many more wakers may be listed again */
};

static json_t *number_or_null(int64_t number)
{
    return number ? json_integer(number) : json_null();
}

static json_t *seconds_or_null(int64_t duration)
{
    return duration ? json_real((double)duration / (double)SECOND) : json_null();
}

static json_t *hex_or_null(uint64_t number)
{
    return number ? json_sprintf("0x%" PRIx64, number) : json_null();
}

/* Tabs only line up the columns of the text report. */
static json_t *sentence(const char *line)
{
    AUTO_TEXT struct text out = {0};
    for (; *line; line++) {
        if (*line != '\t')
            text_append_char(&out, *line);
        else if (line[1] && line[1] != '\t')
            text_append_char(&out, ' ');
    }
    return string_or_null(text_string(&out));
}

static json_t *sentences(const string_vector *lines)
{
    json_t *array = json_array();
    VECTOR_EACH (line, lines)
        json_array_append_new(array, sentence(*line));
    return array;
}

static json_t *thread_reference(const struct thread *thread)
{
    return json_pack("{si si so so}", "process", thread->process->index, "thread", thread->index, "pid",
                     number_or_null(thread->process->pid), "tid", number_or_null(thread->tid));
}

static json_t *thread_references(const thread_vector *threads)
{
    json_t *array = json_array();
    VECTOR_EACH (thread, threads)
        if (!thread_is_task(*thread))
            json_array_append_new(array, thread_reference(*thread));
    return array;
}

static json_t *task_references(const thread_vector *threads)
{
    json_t *array = json_array();
    VECTOR_EACH (task, threads)
        if (thread_is_task(*task))
            json_array_append_new(array, json_pack("{si si si}", "process", (*task)->process->index, "task",
                                                   (*task)->index, "id", (*task)->tid));
    return array;
}

/* The thread that a rule matched is among them even where it only waits behind the root. */
static json_t *named_threads(const struct finding *finding)
{
    json_t *array = thread_references(&finding->roots);
    const thread_vector *matched = &finding->name->threads;
    VECTOR_EACH (link, &finding->links) {
        if (finding->name->rule && *link == matched->items[0])
            json_array_append_new(array, thread_reference(*link));
    }
    return array;
}

static json_t *position_of(const struct diagnosis *diagnosis, const struct finding *finding)
{
    for (size_t i = 0; finding && i < diagnosis->findings.count; i++) {
        if (diagnosis->findings.items[i] == finding)
            return json_integer((json_int_t)i);
    }
    return json_null();
}

static json_t *finding_json(const struct diagnosis *diagnosis, const struct finding *finding)
{
    AUTO_ARENA struct arena arena = {0};
    struct finding_words words = finding_words(&arena, diagnosis, finding);
    return json_pack("{so so ss ss so so so so so so so so so so so so}", "id", string_or_null(words.id),
                     "title", string_or_null(words.title), "verdict", verdict_names[finding->verdict],
                     "confidence", confidence_names[finding->confidence], "threads", named_threads(finding),
                     "queued", thread_references(&finding->queued), "evidence", sentences(&words.evidence),
                     "cause", string_or_null(words.cause), "advice", string_or_null(words.advice),
                     "confirmation", string_or_null(words.confirmation), "references",
                     sentences(&words.references), "rule", string_or_null(words.rule_origin), "chain",
                     thread_references(&finding->links), "part_of", position_of(diagnosis, finding->whole),
                     "tasks", task_references(&finding->roots), "queued_tasks",
                     task_references(&finding->queued));
}

static json_t *signals_json(unsigned signals)
{
    json_t *array = json_array();
    for (int signal = 0; signal < MOVEMENT_SIGNAL_COUNT; signal++) {
        if (signals & SIGNAL_MASK(signal))
            json_array_append_new(array, json_string(movement_signal_names[signal]));
    }
    return array;
}

static json_t *attributes_json(const struct attributes *attributes)
{
    json_t *object = json_object();
    VECTOR_EACH (attribute, attributes) {
        enum attribute_type type = attribute_types[attribute->key];
        json_object_set_new(object, attribute_names[attribute->key],
                            type == ATTRIBUTE_IS_NAME     ? string_or_null(attribute->name)
                            : type == ATTRIBUTE_IS_NUMBER ? json_integer(attribute->number)
                                                          : json_true());
    }
    return object;
}

static json_t *messages_json(const message_vector *messages)
{
    AUTO_ARENA struct arena arena = {0};
    json_t *array = json_array();
    VECTOR_EACH (message, messages) {
        struct attributes operands = {0};
        message_to_attributes(&arena, message, &operands);
        json_array_append_new(array,
                              json_pack("{ss sb sb so}", "kind", message_kind_names[message->kind], "awaited",
                                        message->awaited, "internal", message_is_internal(message),
                                        "attributes", attributes_json(&operands)));
    }
    return array;
}

static json_t *awaited_ranks_json(const struct wait_edge *wait)
{
    if (!wait->ranks.count)
        return json_null();
    json_t *ranges = json_array();
    VECTOR_EACH (range, &wait->ranks)
        json_array_append_new(ranges, json_pack("[ii]", range->first, range->last));
    return json_pack("{sb so}", "all", wait->rule == WAKERS_ALL, "ranges", ranges);
}

static json_t *ids_json(pid_t pid, pid_t tid)
{
    return json_pack("{so so}", "pid", number_or_null(pid), "tid", number_or_null(tid));
}

/* An earlier thread of the report that waits for the same crowd; NULL if the list is to be written whole. */
static const struct thread *find_fellow_waiter(struct json_writer *writer, const struct thread *thread)
{
    struct crowd crowd = wait_crowd(&thread_look(thread)->wait);
    if (!crowd.count)
        return NULL;
    void **first = map_slot(writer->crowds, &crowd, sizeof crowd);
    if (!*first)
        *first = (void *)thread;
    else if (writer->repeats_left >= crowd.count)
        writer->repeats_left -= crowd.count;
    else
        return *first;
    return NULL;
}

static json_t *wait_json(struct json_writer *writer, const struct thread *thread)
{
    const struct look *look = thread_own_look(writer->unpacked, thread);
    const struct wait_edge *wait = &look->wait;
    const struct thread *fellow = find_fellow_waiter(writer, thread);
    AUTO_ARENA struct arena arena = {0};
    json_t *wakers = json_array();
    for (size_t i = 0; i < (fellow ? SMALLEST_CROWD : wait->wakers.count); i++)
        json_array_append_new(wakers, ids_json(wait->wakers.items[i].pid, wait->wakers.items[i].tid));
    return json_pack("{ss so so so so sb so sb so so* so so so}", "kind",
                     wait_kind_names[wait->resource.kind], "object", string_or_null(wait->resource.name),
                     "detail", string_or_null(wait_remark(&arena, wait)), "call", string_or_null(wait->call),
                     "address", hex_or_null(wait->resource.address), "timed", wait->timed, "timeout_seconds",
                     seconds_or_null(wait->timeout), "inferred", wait->inferred, "wakers", wakers,
                     "all_wakers_at", fellow ? ids_json(fellow->process->pid, fellow->tid) : NULL,
                     "attributes", attributes_json(&wait->resource.attributes), "ranks",
                     awaited_ranks_json(wait), "messages", messages_json(&look->messages));
}

static json_t *stack_reference(struct json_writer *writer, const struct stack *stack)
{
    if (!stack)
        return json_null();
    uint32_t *number = &writer->stack_numbers[stack->index];
    if (!*number) {
        VECTOR_PUSH(NULL, &writer->stacks, stack);
        *number = writer->stacks.count;
    }
    return json_integer(*number - 1);
}

/* Only Python says where an exception was raised. */
static json_t *exception_json(const struct exception *exception)
{
    json_t *object = json_pack("{so so}", "type", string_or_null(exception->type), "message",
                               string_or_null(exception->message));
    if (!exception->function && !exception->unwinding)
        return object;
    json_object_set_new(object, "unwinding", json_boolean(exception->unwinding));
    json_object_set_new(object, "function", string_or_null(exception->function));
    json_object_set_new(object, "file", string_or_null(exception->file));
    json_object_set_new(object, "line", number_or_null(exception->line));
    return object;
}

static json_t *exceptions_json(const struct thread *thread)
{
    json_t *array = json_array();
    VECTOR_EACH (exception, &thread->exceptions)
        json_array_append_new(array, exception_json(exception));
    return array;
}

static json_t *locals_json(const struct thread *thread)
{
    json_t *array = json_array();
    VECTOR_EACH (local, &thread->locals)
        json_array_append_new(array,
                              json_pack("{sI so so}", "frame", (json_int_t)local->frame, "name",
                                        string_or_null(local->name), "value", string_or_null(local->value)));
    return array;
}

static json_t *thread_json(struct json_writer *writer, const struct thread *thread)
{
    static const char *const activities[] = {[ACTIVITY_UNKNOWN] = "unknown",
                                             [ACTIVITY_STILL] = "still",
                                             [ACTIVITY_POLLING] = "polling",
                                             [ACTIVITY_SPINNING] = "spinning",
                                             [ACTIVITY_WORKING] = "working"};
    const struct thread_diagnosis *facts = diagnosis_of_thread(writer->diagnosis, thread);
    const struct look *look = thread_look(thread);
    return json_pack("{so so so so so so so ss sb so so so sb so}", "tid", number_or_null(thread->tid),
                     "name", string_or_null(thread->python_name ? thread->python_name : thread->name),
                     "state", string_or_null(look->state ? (char[]){look->state, '\0'} : NULL), "stack",
                     stack_reference(writer, look->stack), "wait", wait_json(writer, thread), "python_name",
                     string_or_null(thread->python_name), "start_routine",
                     string_or_null(thread->start_routine), "activity",
                     activities[thread_activity(writer->diagnosis, thread)], "helper", facts->helper,
                     "kernel_function", string_or_null(look->kernel_function), "signal",
                     number_or_null(look->handled_signal), "exceptions", exceptions_json(thread), "main_line",
                     facts->progress.on_main_line, "movement", signals_json(facts->movement.signals));
}

static json_t *task_json(struct json_writer *writer, const struct thread *task)
{
    const struct thread_diagnosis *facts = diagnosis_of_thread(writer->diagnosis, task);
    const struct look *look = thread_look(task);
    return json_pack("{si ss so so so so so sb sb sb so}", "id", task->tid, "kind",
                     task->kind == THREAD_TASK ? "task" : "work-item", "name",
                     string_or_null(task->python_name), "runner", number_or_null(task->runner), "stack",
                     stack_reference(writer, look->stack), "wait", wait_json(writer, task), "exceptions",
                     exceptions_json(task), "failed", look->state == 'Z', "ended", !thread_is_present(task),
                     "main_line", facts->progress.on_main_line, "movement",
                     signals_json(facts->movement.signals));
}

static json_t *process_json(const struct diagnosis *diagnosis, const struct process *process)
{
    static const char *const sources[] = {"live", "core", "text"};
    return json_pack("{so so so so ss so so ss so sb sb sb so}", "pid", number_or_null(process->pid),
                     "command", string_or_null(process->command), "host", string_or_null(process->host),
                     "rank", process->rank == NO_RANK ? json_null() : json_integer(process->rank), "verdict",
                     verdict_names[diagnosis->processes[process->index].verdict], "parent",
                     number_or_null(process->parent_pid), "command_line",
                     string_or_null(process->command_line), "source", sources[process->source], "python",
                     string_or_null(process->python_version), "forked", process->forked, "outside",
                     process->outside, "exited", process->exited, "fatal_signal",
                     number_or_null(process->fatal_signal));
}

static json_t *stack_json(const struct stack *stack)
{
    static const char *const kinds[] = {"call", "signal", "gap"};
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        json_array_append_new(
            frames, json_pack("{so so so so so ss sb sb ss so}", "function", string_or_null(frame->function),
                              "module", string_or_null(frame->module), "offset", hex_or_null(frame->offset),
                              "file", string_or_null(frame->file), "line", number_or_null(frame->line),
                              "language", frame->language == LANGUAGE_PYTHON ? "python" : "native", "inlined",
                              frame->inlined, "inferred", frame->inferred, "kind", kinds[frame->kind], "name",
                              string_or_null(frame->name)));
    }
    return json_pack("{sb so}", "complete", stack->complete, "frames", frames);
}

static json_t *ranks_json(const struct diagnosis *diagnosis)
{
    AUTO_ARENA struct arena arena = {0};
    json_t *array = json_array();
    VECTOR_EACH (class, &diagnosis->rank_classes)
        json_array_append_new(
            array, json_pack("{ss sI so so sb sb}", "ranks", rank_class_numbers(&arena, class), "count",
                             (json_int_t) class->count, "call", string_or_null(class->call.name),
                             "description", sentence(rank_class_description(&arena, diagnosis, class)), "odd",
                             class->odd, "missing", class->threads.count == 0));
    return array;
}

/* Takes the reference. JSON_EMBED leaves out an object's braces, so that more members can follow. */
static void dump(const struct json_writer *writer, const char *before, json_t *value, size_t flags)
{
    fputs(before, writer->stream);
    json_dumpf(value, writer->stream, flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    json_decref(value);
}

static json_t *own_frame(const struct diagnosis *diagnosis, const struct stack *stack)
{
    size_t at = stack_place(diagnosis, stack, 0);
    return at == NO_FRAME ? json_null() : json_integer((json_int_t)at);
}

static void write_process(struct json_writer *writer, const struct process *process)
{
    const char *separator = "\n   ";
    dump(writer, process->index ? ",\n  {" : "\n  {", process_json(writer->diagnosis, process), JSON_EMBED);
    if (process->model)
        dump(writer, ", \"like_rank\": ", json_integer(process->model->process->rank), 0);
    else if (process->groups.count)
        dump(writer, ", \"groups\": ", process_groups_json(writer->diagnosis, process), 0);
    fputs(", \"threads\": [", writer->stream);
    writer->unpacked = process->twin_count ? snapshot_create() : NULL;
    VECTOR_EACH (thread, &process->threads) {
        json_t *object = thread_json(writer, *thread);
        json_object_set_new(object, "ended", json_boolean(!thread_is_present(*thread)));
        json_object_set_new(object, "own_frame", own_frame(writer->diagnosis, thread_stack(*thread)));
        if (process->has_locals)
            json_object_set_new(object, "locals", locals_json(*thread));
        if ((*thread)->debugger_number)
            json_object_set_new(object, "debugger_number", json_integer((*thread)->debugger_number));
        dump(writer, separator, object, 0);
        separator = ",\n   ";
    }
    snapshot_destroy(writer->unpacked);
    fputs("], \"tasks\": [", writer->stream);
    VECTOR_EACH (task, &process->tasks) {
        json_t *object = task_json(writer, *task);
        if (process->has_locals)
            json_object_set_new(object, "locals", locals_json(*task));
        dump(writer, (*task)->index ? ",\n   " : "\n   ", object, 0);
    }
    fputs("]}", writer->stream);
}

static json_t *head_json(const struct diagnosis *diagnosis)
{
    AUTO_ARENA struct arena arena = {0};
    return json_pack("{ss si ss sb so sf sI}", "format", "hangdiag-report", "version", REPORT_FORMAT_VERSION,
                     "verdict", verdict_names[diagnosis->verdict], "complete", diagnosis->complete, "summary",
                     string_or_null(report_summary(&arena, diagnosis)), "watched_seconds",
                     (double)diagnosis->watched / (double)SECOND, "pauses", (json_int_t)diagnosis->pauses);
}

void json_report_write(const struct diagnosis *diagnosis, const struct report_options *options, FILE *stream)
{
    const struct snapshot *snapshot = diagnosis->snapshot;
    AUTO_FREE uint32_t *stack_numbers = memory_allocate(snapshot->stacks.count * sizeof *stack_numbers);
    AUTO_ARENA struct arena arena = {0};
    struct json_writer writer = {diagnosis, stream, .stack_numbers = stack_numbers,
                                 .crowds = map_create(&arena),
                                 .repeats_left = options->all ? SIZE_MAX : MOST_REPEATED_WAKERS};
    dump(&writer, "{", head_json(diagnosis), JSON_EMBED);
    fputs(",\n \"findings\": [", stream);
    for (size_t i = 0; i < diagnosis->findings.count; i++)
        dump(&writer, i ? ",\n  " : "\n  ", finding_json(diagnosis, diagnosis->findings.items[i]), 0);
    VECTOR_EACH (part, &diagnosis->parts)
        dump(&writer, ",\n  ", finding_json(diagnosis, *part), 0);
    dump(&writer, "],\n \"ranks\": ", ranks_json(diagnosis), 0);
    if (snapshot->listed.count)
        dump(&writer, ",\n \"folded_ranks\": ", json_integer((json_int_t)snapshot->listed.count), 0);
    fputs(",\n \"processes\": [", stream);
    VECTOR_EACH (process, &snapshot->processes)
        write_process(&writer, *process);
    fputs("],\n \"stacks\": [", stream);
    for (size_t i = 0; i < writer.stacks.count; i++)
        dump(&writer, i ? ",\n  " : "\n  ", stack_json(writer.stacks.items[i]), 0);
    dump(&writer, "],\n \"gpus\": ", gpu_report_json(snapshot), 0);
    dump(&writer, ",\n \"warnings\": ", sentences(&snapshot->warnings), 0);
    fputs("}\n", stream);
    free(writer.stacks.items);
}
