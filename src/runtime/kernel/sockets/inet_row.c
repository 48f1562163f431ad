#include "runtime/kernel/sockets/inet_row.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "attach/proc.h"

enum {
    WORD_DIGITS = 8,
    LINE_SIZE = 256,
};

/* The kernel prints an address as words in the processor's byte order. */
static bool parse_endpoint(const char *text, struct inet_endpoint *endpoint)
{
    size_t digits = strcspn(text, ":"), words = digits / WORD_DIGITS;
    if (!text[digits] || (words != 1 && words != 4))
        return false;
    *endpoint = (struct inet_endpoint){.host.s6_addr32[2] = htonl(0xffff),
                                       .port = strtoul(text + digits + 1, NULL, 16)};
    for (size_t i = 0; i < words; i++) {
        char word[WORD_DIGITS + 1] = "";
        memcpy(word, text + i * WORD_DIGITS, WORD_DIGITS);
        endpoint->host.s6_addr32[4 - words + i] = strtoul(word, NULL, 16);
    }
    return true;
}

static bool parse_row(const char *text, struct inet_row *row)
{
    char line[LINE_SIZE], local[48], remote[48], state[8], unsent[16], unread[16], inode[24];
    snprintf(line, sizeof line, "%.*s", (int)strcspn(text, "\n"), text);
    if (sscanf(line, "%*s %47s %47s %7s %15[^:]:%15s %*s %*s %*s %*s %23s", local, remote, state, unsent,
               unread, inode) != 6)
        return false;
    *row = (struct inet_row){
        .state = strtoull(state, NULL, 16),
        .unsent = strtoull(unsent, NULL, 16),
        .unread = strtoull(unread, NULL, 16),
        .inode = strtoull(inode, NULL, 10),
    };
    return parse_endpoint(local, &row->ends.local) && parse_endpoint(remote, &row->ends.remote);
}

bool inet_row_take(const char **table, struct inet_row *row)
{
    bool taken = false;
    for (; *table && !taken; *table = proc_next_line(*table))
        taken = parse_row(*table, row);
    return taken;
}

socklen_t inet_endpoint_address(const struct inet_endpoint *endpoint, struct sockaddr_storage *address)
{
    struct sockaddr_in version4 = {AF_INET, htons(endpoint->port), {endpoint->host.s6_addr32[3]}};
    struct sockaddr_in6 version6 = {AF_INET6, htons(endpoint->port), .sin6_addr = endpoint->host};
    bool is_version4 = IN6_IS_ADDR_V4MAPPED(&endpoint->host);
    socklen_t size = is_version4 ? sizeof version4 : sizeof version6;
    memcpy(address, is_version4 ? (const void *)&version4 : &version6, size);
    return size;
}
