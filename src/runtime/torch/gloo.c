#include "runtime/torch/gloo.h"

#include <sys/param.h>

enum {
    WORD = sizeof(uint64_t),
    /* How far into each object its members are looked for. */
    BUFFER_WORDS = 40,
    CONTEXT_WORDS = 16,
    PAIR_WORDS = 160,
    PEER_LIMIT = 4096,
    POST_LIMIT = 256,
    DEQUE_BLOCK_POSTS = 16,
};

/* libstdc++'s std::unordered_map<uint64_t, std::deque<post>>, and the start of one of its nodes. */
struct post_table {
    uint64_t buckets, bucket_count, first_node, count;
    float load_factor;
    uint64_t next_resize, single_bucket;
};

struct post_node {
    uint64_t next, tag, blocks, block_count;
    struct {
        uint64_t at, block_start, block_end, block;
    } begin, end;
};

/* A std::tuple, which is stored last element first. */
struct post {
    uint64_t size, offset, buffer, buffer_control;
};

struct post_search {
    const struct python_reader *reader;
    uint64_t awaited; /* the buffer */
    message_vector *messages;
    size_t nodes;
};

/* An object points past the two words that its virtual table begins with. */
static uint64_t find_class(const struct process_view *view, const char *table)
{
    struct symbol symbol;
    return address_space_find_symbol(view->space, "libtorch_cpu.so*", table, &symbol)
               ? symbol.address + 2 * (uint64_t)WORD
               : 0;
}

static uint64_t find_buffer(const struct python_reader *reader, uint64_t class, uint64_t futex)
{
    for (uint64_t i = 0, at = futex / WORD * WORD; futex && i < BUFFER_WORDS; i++, at -= WORD)
        if (python_word(reader, at) == class)
            return at;
    return 0;
}

static uint64_t find_context(const struct python_reader *reader, uint64_t class, uint64_t buffer)
{
    for (uint64_t i = 1; buffer && i < BUFFER_WORDS; i++) {
        uint64_t member = python_word(reader, buffer + i * WORD);
        if (python_word(reader, member) == class)
            return member;
    }
    return 0;
}

/* They are in a std::vector with a place for each rank. */
static object_vector find_pairs(const struct python_reader *reader, uint64_t context, size_t size)
{
    object_vector words = {0}, pairs = {0};
    python_words(reader, context, CONTEXT_WORDS, &words);
    for (size_t i = 0; i + 1 < words.count && !pairs.count; i++)
        if (words.items[i] && words.items[i + 1] - words.items[i] == size * WORD)
            python_words(reader, words.items[i], size, &pairs);
    return pairs;
}

static bool is_table(const struct post_table *table)
{
    return table->buckets && table->bucket_count && table->load_factor == 1 &&
           !table->count == !table->first_node;
}

/* The table of sends comes straight before that of receives. */
static bool find_tables(const struct python_reader *reader, uint64_t pair, struct post_table tables[2])
{
    for (uint64_t i = 1; pair && i < PAIR_WORDS; i++)
        if (python_read(reader, pair + i * WORD, tables, 2 * sizeof *tables) == 2 * sizeof *tables &&
            is_table(&tables[0]) && is_table(&tables[1]))
            return true;
    return false;
}

/* Only the first block of the deque is read: posts of one tag are matched in order. */
static void add_node(struct post_search *search, const struct post_node *node, struct message message)
{
    uint64_t end = node->begin.block == node->end.block ? node->end.at : node->begin.block_end;
    size_t count = MIN((end - node->begin.at) / sizeof(struct post), DEQUE_BLOCK_POSTS);
    struct post post;
    for (size_t i = 0;
         i < count && search->messages->count < POST_LIMIT &&
         python_read(search->reader, node->begin.at + i * sizeof post, &post, sizeof post) == sizeof post;
         i++) {
        message.tag = (int)node->tag;
        message.size = (int64_t)MIN(post.size, INT64_MAX);
        message.awaited = post.buffer == search->awaited;
        VECTOR_PUSH(search->reader->arena, search->messages, message);
    }
}

/* The steps of collectives have tags beyond those of the program. */
static void add_table(struct post_search *search, const struct post_table *table, struct message message)
{
    struct post_node node = {.next = table->first_node};
    while (node.next && search->nodes++ < PEER_LIMIT + POST_LIMIT &&
           python_read(search->reader, node.next, &node, sizeof node) == sizeof node)
        if (node.tag <= INT32_MAX)
            add_node(search, &node, message);
}

bool gloo_read_posts(struct gloo_classes *classes, const struct python_scene *scene,
                     const struct python_thread *thread, struct gloo_posts *posts)
{
    const struct python_reader *reader = &scene->reader;
    if (!classes->searched)
        *classes =
            (struct gloo_classes){true, find_class(scene->view, "_ZTVN4gloo9transport3tcp13UnboundBufferE"),
                                  find_class(scene->view, "_ZTVN4gloo9transport3tcp7ContextE")};
    if (!classes->buffer || !classes->context)
        return false;
    uint64_t buffer = find_buffer(reader, classes->buffer, thread_futex(thread));
    uint64_t context = find_context(reader, classes->context, buffer);
    *posts = (struct gloo_posts){python_int32(reader, context + WORD),
                                 python_int32(reader, context + WORD + sizeof(int32_t))};
    if (!context || posts->rank < 0 || posts->rank >= posts->size || posts->size > PEER_LIMIT)
        return false;
    object_vector pairs = find_pairs(reader, context, (size_t)posts->size);
    struct post_search search = {reader, buffer, &posts->messages};
    for (size_t peer = 0; peer < pairs.count; peer++) {
        struct post_table tables[2];
        if (!find_tables(reader, pairs.items[peer], tables))
            continue;
        add_table(&search, &tables[0], (struct message){MESSAGE_SEND, .peer = (int)peer});
        add_table(&search, &tables[1], (struct message){MESSAGE_RECEIVE, .peer = (int)peer});
    }
    return pairs.count > 0;
}
