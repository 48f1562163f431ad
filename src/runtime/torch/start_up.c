#include "runtime/torch/start_up.h"

#include "base/text.h"
#include "runtime/kernel/sockets/socket.h"
#include "runtime/torch/waits.h"

enum {
    RENDEZVOUS_DEPTH = 8, /* from a sleep or a call to the store out to the rendezvous's loop */
    NODE_LIMIT = 1 << 16,
};

/* A function that makes a TCPStore, and the names of its variables or, with `holder`, of its attributes. */
static const struct store_maker {
    const char *file, *function, *holder, *host, *port, *size, *joining;
} store_makers[] = {
    {"/distributed/rendezvous.py", "_create_c10d_store", NULL, "hostname", "port", "world_size", "rank"},
    {"/static_tcp_rendezvous.py", "next_rendezvous", "self", "master_addr", "master_port", "world_size",
     "node"},
    {"/c10d_rendezvous_backend.py", "_create_tcp_store", NULL, "host", "port", NULL, "node"},
};

static uint64_t maker_value(const struct python_reader *reader, const struct python_frame *frame,
                            const struct store_maker *maker, const char *name)
{
    if (!name)
        return 0;
    return maker->holder ? python_attribute(reader, python_frame_local(reader, frame, maker->holder), name)
                         : python_frame_local(reader, frame, name);
}

static void restate(const struct inquiry *inquiry, struct wait_edge *wait, const char *joining)
{
    *wait = (struct wait_edge){
        .resource.kind = WAIT_COLLECTIVE, .timed = true, .retried = true, .call = wait->call};
    view_set_name(inquiry->view, wait, ATTRIBUTE_JOINING, joining);
}

static void set_counts(const struct inquiry *inquiry, struct wait_edge *wait, uint64_t arrived,
                       uint64_t expected)
{
    if (arrived >= expected)
        return;
    view_set_number(inquiry->view, wait, ATTRIBUTE_ARRIVED, (int64_t)arrived);
    view_set_number(inquiry->view, wait, ATTRIBUTE_EXPECTED, (int64_t)expected);
}

static bool is_local(const struct inquiry *inquiry, const char *host)
{
    return string_starts_with(host, "127.") || string_equals(host, "localhost") ||
           string_equals(host, "::1") || string_equals(host, inquiry->view->process->host);
}

/* Each rank keeps one connection to the store, and so does the rank that serves it. */
static void describe_store(struct inquiry *inquiry, const struct python_scene *scene,
                           const struct python_thread *thread, const struct store_maker *maker)
{
    const struct python_reader *reader = &scene->reader;
    const struct python_frame *frame = thread->stack.frames.items;
    struct wait_edge *wait = &thread->view->look->wait;
    const char *host = python_string(reader, maker_value(reader, frame, maker, maker->host));
    uint32_t port = python_integer(reader, maker_value(reader, frame, maker, maker->port));
    bool serves = thread_waits_for(scene, thread, TORCH_WAIT_JOINERS);
    if (!host || thread->in_interpreter)
        return;
    restate(inquiry, wait, maker->joining);
    wait->resource.name = inquiry_format(inquiry, "%s:%u", host, port);
    if (!inquiry->objects)
        return;
    struct tcp_port use = socket_read_port(inquiry, port);
    if (serves)
        set_counts(inquiry, wait, use.connections,
                   python_integer(reader, maker_value(reader, frame, maker, maker->size)));
    else
        view_set_flag(inquiry->view, wait, ATTRIBUTE_NO_LISTENER, !use.listening && is_local(inquiry, host));
}

/* torchrun's elastic rendezvous keeps a copy of the list of nodes that have joined. */
static void describe_rendezvous(const struct inquiry *inquiry, const struct python_reader *reader,
                                const struct python_frame *frame, struct wait_edge *wait)
{
    uint64_t executor = python_frame_local(reader, frame, "self");
    uint64_t nodes = python_attribute(reader, python_attribute(reader, executor, "_state"), "participants");
    uint64_t least = python_attribute(reader, python_attribute(reader, executor, "_settings"), "min_nodes");
    size_t arrived = python_dict_items(reader, nodes, NODE_LIMIT).count;
    if (!nodes || arrived >= python_integer(reader, least))
        return;
    restate(inquiry, wait, "node");
    set_counts(inquiry, wait, arrived, python_integer(reader, least));
}

void thread_describe_start_up(struct inquiry *inquiry, const struct python_scene *scene,
                              const struct python_thread *thread)
{
    const struct python_frame *frames = thread->stack.frames.items;
    struct wait_edge *wait = &thread->view->look->wait;
    if (!thread->stack.frames.count || wait_kind_has(wait->resource.kind, TRAIT_LOCK))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(store_makers); i++)
        if (frame_runs(frames, store_makers[i].file, store_makers[i].function))
            describe_store(inquiry, scene, thread, &store_makers[i]);
    for (size_t i = 0; i < thread->stack.frames.count && i < RENDEZVOUS_DEPTH; i++)
        if (frame_runs(&frames[i], "/dynamic_rendezvous.py", "run"))
            describe_rendezvous(inquiry, &scene->reader, &frames[i], wait);
}
