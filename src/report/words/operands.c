#include "report/words/operands.h"

#include <inttypes.h>

#include "base/text.h"
#include "rules/wait_words.h"

#define HAS(key) attributes_have(attributes, ATTRIBUTE_##key)
#define NAME(key) attributes_name(attributes, ATTRIBUTE_##key)
#define NUMBER(key) attributes_number(attributes, ATTRIBUTE_##key)

/* Never rounded, since two sizes that differ must read differently. */
static void append_size(struct text *out, int64_t size)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; size && size % 1024 == 0 && unit + 1 < ARRAY_LENGTH(units); unit++)
        size /= 1024;
    text_append_format(out, " of %" PRId64 " %s", size, size == 1 && !unit ? "byte" : units[unit]);
}

static void append_peer(struct text *out, const struct attributes *attributes)
{
    if (NUMBER(PEER) == MATCHES_ANY)
        text_append(out, " from any rank");
    else
        text_append_format(out, " %s rank %" PRId64, HAS(SENDING) ? "to" : "from", NUMBER(PEER));
}

const char *describe_operands(struct arena *arena, const struct attributes *attributes)
{
    AUTO_TEXT struct text out = {0};
    if (HAS(NONBLOCKING))
        text_append(&out, " for a nonblocking collective");
    if (HAS(SEQUENCE))
        text_append_format(&out, " %" PRId64, NUMBER(SEQUENCE));
    if (HAS(SIZE))
        append_size(&out, NUMBER(SIZE));
    if (HAS(SHAPE))
        text_append_format(&out, " of %s", NAME(SHAPE));
    if (HAS(DATA_TYPE))
        text_append_format(&out, " (%s)", NAME(DATA_TYPE));
    if (HAS(PEER))
        append_peer(&out, attributes);
    if (HAS(TAG) && NUMBER(TAG) == MATCHES_ANY)
        text_append(&out, ", any tag");
    else if (HAS(TAG))
        text_append_format(&out, ", tag %" PRId64, NUMBER(TAG));
    if (HAS(ROOT))
        text_append_format(&out, ", root %" PRId64, NUMBER(ROOT));
    if (HAS(GROUP))
        text_append_format(&out, "%s%s", out.length ? ", " : " on ", NAME(GROUP));
    if (HAS(OTHER_REQUESTS))
        text_append_format(&out, ", and %" PRId64 " more", NUMBER(OTHER_REQUESTS));
    if (HAS(BETWEEN_POLLS))
        text_append(&out, ", between sleeps");
    return arena_copy_string(arena, text_string(&out));
}

const char *describe_operation(struct arena *arena, const struct wait_edge *wait)
{
    const struct attributes *attributes = &wait->resource.attributes;
    if (!wait_is_for_ranks(wait))
        return NULL;
    const char *name = NAME(OPERATION) ? NAME(OPERATION) : wait_kind_noun(wait->resource.kind);
    return arena_format(arena, "%s%s%s", name, describe_operands(arena, attributes),
                        wait->inferred ? " (inferred)" : "");
}
