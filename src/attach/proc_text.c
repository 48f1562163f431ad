#include "attach/proc_text.h"

#include <sys/sysmacros.h>

/* The base or more, if it is no digit. Hexadecimal takes a table: addresses would defeat branch prediction.
 */
static inline unsigned digit_value(char c, unsigned base)
{
    static const unsigned char one_more[256] = {
        ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    return base == 16 ? one_more[(unsigned char)c] - 1U : (unsigned)(c - '0');
}

/* Several times faster than strtoull, which shows at thousands of threads. Overflow wraps. */
__attribute__((always_inline)) static inline bool take_number(const char **cursor, unsigned base,
                                                              uint64_t *number)
{
    const char *next = *cursor;
    while (*next == ' ' || *next == '\t')
        next++;
    bool negative = *next == '-';
    next += negative;
    if (base == 16 && next[0] == '0' && next[1] == 'x')
        next += 2;
    if (digit_value(*next, base) >= base)
        return false;
    uint64_t value = 0;
    for (; digit_value(*next, base) < base; next++)
        value = value * base + digit_value(*next, base);
    *number = negative ? -value : value;
    *cursor = next;
    return true;
}

static bool take_char(const char **cursor, char c)
{
    if (**cursor != c)
        return false;
    ++*cursor;
    return true;
}

static void copy_name(char name[16], const char *start, const char *end)
{
    size_t length = end - start < 15 ? end - start : 15;
    memcpy(name, start, length);
    name[length] = '\0';
}

bool proc_parse_stat(const char *text, struct proc_stat *stat)
{
    /* The name may hold spaces, parentheses and newlines. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;
    uint64_t field[53] = {0}; /* numbered as in proc(5) */
    size_t count = 4;
    for (const char *next = close + 3; count < ARRAY_LENGTH(field) && take_number(&next, 10, &field[count]);)
        count++;
    *stat = (struct proc_stat){
        .state = close[2],
        .parent = (pid_t)field[4],
        .session = (pid_t)field[6],
        .flags = field[9],
        .page_faults = field[10] + field[12],
        .cpu_ticks = field[14] + field[15],
        .user_ticks = field[14],
        .children_cpu_ticks = field[16] + field[17],
        .thread_count = field[20],
        .start_time = field[22],
        .code_address = field[26],
        .stack_address = field[28],
        .exit_status = (int)field[52],
    };
    copy_name(stat->name, open + 1, close);
    return count > 28;
}

const char *proc_next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end && end[1] ? end + 1 : NULL;
}

const char *proc_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *found = text; (found = strstr(found, key)); found += length)
        if ((found == text || found[-1] == '\n') && found[length] == ':')
            return found + length + 1;
    return "";
}

uint64_t proc_number(const char *text, const char *key, unsigned base)
{
    const char *value = proc_field(text, key);
    uint64_t number = 0;
    take_number(&value, base, &number);
    return number;
}

static void parse_ids(const char *value, unsigned ids[3])
{
    uint64_t id;
    for (int i = 0; i < 3 && take_number(&value, 10, &id); i++)
        ids[i] = (unsigned)id;
}

bool proc_parse_status(const char *text, struct proc_status *status)
{
    const char *name = proc_field(text, "Name"), *state = proc_field(text, "State");
    *status = (struct proc_status){
        .state = state[strspn(state, "\t ")],
        .process = (pid_t)proc_number(text, "Tgid", 10),
        .parent = (pid_t)proc_number(text, "PPid", 10),
        .tracer = (pid_t)proc_number(text, "TracerPid", 10),
        .inner_tid = (pid_t)proc_number(text, "Pid", 10),
        .caught_signals = proc_number(text, "SigCgt", 16),
        .blocked_signals = proc_number(text, "SigBlk", 16),
        .pending_signals = proc_number(text, "SigPnd", 16) | proc_number(text, "ShdPnd", 16),
        .permitted_capabilities = proc_number(text, "CapPrm", 16),
        .effective_capabilities = proc_number(text, "CapEff", 16),
        .voluntary_switches = proc_number(text, "voluntary_ctxt_switches", 10),
        .involuntary_switches = proc_number(text, "nonvoluntary_ctxt_switches", 10),
    };
    take_char(&name, '\t');
    copy_name(status->name, name, strchrnul(name, '\n'));
    parse_ids(proc_field(text, "Uid"), status->uids);
    parse_ids(proc_field(text, "Gid"), status->gids);
    const char *levels = proc_field(text, "NSpid");
    for (uint64_t id, level = 0; take_number(&levels, 10, &id); level++) {
        status->inner_tid = (pid_t)id;
        status->nested = level > 0;
    }
    return status->state && status->process > 0;
}

bool proc_parse_schedstat(const char *text, struct task_counters *counters)
{
    uint64_t cpu_time, queued_time;
    if (!take_number(&text, 10, &cpu_time) || !take_number(&text, 10, &queued_time))
        return false;
    counters->cpu_time = (int64_t)cpu_time;
    return take_number(&text, 10, &counters->switches);
}

bool proc_parse_syscall(const char *text, struct task_position *position)
{
    *position = (struct task_position){.running = string_starts_with(text, "running")};
    uint64_t number;
    if (!take_number(&text, 10, &number))
        return position->running;
    position->call.number = (long)number;
    position->call.active = position->call.number >= 0;
    for (size_t i = 0; position->call.active && i < ARRAY_LENGTH(position->call.arguments); i++)
        if (!take_number(&text, 16, &position->call.arguments[i]))
            return false;
    return take_number(&text, 16, &position->stack_pointer) && take_number(&text, 16, &position->pc);
}

bool proc_parse_io(const char *text, uint64_t *bytes)
{
    *bytes = proc_number(text, "rchar", 10) + proc_number(text, "wchar", 10);
    return *proc_field(text, "wchar") != '\0';
}

static bool take_permissions(const char **cursor, struct mapping *mapping)
{
    const char *letters = *cursor;
    if (strcspn(letters, " \n") != 4)
        return false;
    mapping->readable = letters[0] == 'r';
    mapping->writable = letters[1] == 'w';
    mapping->executable = letters[2] == 'x';
    mapping->shared = letters[3] == 's';
    *cursor += 4;
    return true;
}

static void parse_path(const char *start, const char *end, struct arena *arena, struct mapping *mapping)
{
    static const char deleted[] = " (deleted)";
    size_t mark = strlen(deleted);
    start += strspn(start, " ");
    mapping->deleted = (size_t)(end - start) > mark && memcmp(end - mark, deleted, mark) == 0;
    if (start < end)
        mapping->path = arena_copy_text(arena, start, end - start - (mapping->deleted ? mark : 0));
}

static bool parse_mapping(const char *line, const char *end, struct arena *arena, struct mapping *mapping)
{
    uint64_t major, minor, inode;
    if (!(take_number(&line, 16, &mapping->start) && take_char(&line, '-') &&
          take_number(&line, 16, &mapping->end) && take_char(&line, ' ') &&
          take_permissions(&line, mapping) && take_number(&line, 16, &mapping->file_offset) &&
          take_number(&line, 16, &major) && take_char(&line, ':') && take_number(&line, 16, &minor) &&
          take_number(&line, 10, &inode)))
        return false;
    mapping->device = makedev(major, minor);
    mapping->inode = inode;
    parse_path(line, end, arena, mapping);
    return mapping->start < mapping->end;
}

void proc_parse_maps(const char *text, struct arena *arena, struct target *target)
{
    memset(&target->mappings, 0, sizeof target->mappings);
    uint64_t covered = 0;
    for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        struct mapping mapping = {0};
        /* The file is read in pieces while the target changes it, so ranges can overlap. */
        if (parse_mapping(line, end, arena, &mapping) && mapping.start >= covered)
            covered = VECTOR_PUSH(arena, &target->mappings, mapping)->end;
    }
}

static bool list_holds(const char *start, const char *end, const char *word)
{
    for (size_t length; start <= end; start += length + 1) {
        length = strcspn(start, ",:");
        if (length == strlen(word) && memcmp(start, word, length) == 0)
            return true;
    }
    return false;
}

bool proc_parse_cgroup(const char *text, const char *controller, struct text *path)
{
    for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *first = memchr(line, ':', end - line);
        const char *second = first ? memchr(first + 1, ':', end - first - 1) : NULL;
        if (second && list_holds(first + 1, second, controller)) {
            text_append_bytes(path, second + 1, end - second - 1);
            return true;
        }
    }
    return false;
}
