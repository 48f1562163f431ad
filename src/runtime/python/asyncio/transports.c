#include "runtime/python/asyncio/transports.h"

#include <unistd.h>

#include "runtime/python/objects/expression.h"

struct descriptor *transport_descriptor(const struct task_survey *survey, uint64_t transport)
{
    const struct python_reader *reader = survey->reader;
    uint64_t under_tls = attributes_follow(reader, transport, "_ssl_protocol._transport");
    uint64_t number = python_attribute(reader, under_tls ? under_tls : transport, "_sock_fd");
    number = number ? number : python_attribute(reader, transport, "_fileno");
    struct descriptor *descriptor =
        number ? descriptor_get(survey->inquiry, (int)python_signed(reader, number)) : NULL;
    return descriptor && (descriptor->type == DESCRIPTOR_SOCKET || descriptor->type == DESCRIPTOR_PIPE)
               ? descriptor
               : NULL;
}

uint64_t transport_paused_output(const struct python_reader *reader, uint64_t transport)
{
    uint64_t child = attributes_follow(reader, transport, "_protocol.proc");
    item_vector pipes = python_dict_items(
        reader, python_attribute(reader, child ? child : transport, "_pipes"), STDERR_FILENO + 1);
    VECTOR_EACH (pipe, &pipes)
        if (python_integer(reader, attributes_follow(reader, pipe->value, "pipe._paused")))
            return python_attribute(reader, pipe->value, "pipe");
    return 0;
}

const char *transport_name_output(const struct python_reader *reader, uint64_t transport)
{
    return python_integer(reader, attributes_follow(reader, transport, "_protocol.fd")) == STDOUT_FILENO
               ? "stdout"
               : "stderr";
}
