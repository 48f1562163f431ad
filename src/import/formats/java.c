/* The JVM's thread dumps, from jstack, jcmd or SIGQUIT, and those of ThreadMXBean.
 *
 *   "seller" #13 prio=5 os_prio=0 tid=0x00007f59a80d5580 nid=0x5a39 waiting for monitor entry
 *       at shop.Till.sell(Till.java:16)
 *       - waiting to lock <0x00000006876875f0> (a shop.Shelf)
 *
 * The dash before a lock is taken off as a prefix.
 */
#include "import/formats/parts.h"

static bool read_frame(struct span text, struct line_record *record)
{
    struct span call = text, place;
    const char *remark = span_find(text, ") ");
    call.end = remark ? remark + 1 : text.end;
    if (!span_take_group(&call, &place) || span_find(call, " ") || !span_find(call, ".") || *call.end != '(')
        return false;
    /* The module stands before the file in a dump, and before the class in an exception. */
    const char *slash = span_find_last(place, "/"), *prefix = span_find_last(call, "/");
    place.start = slash ? slash + 1 : place.start;
    record->function = (struct span){prefix && !is_digit(prefix[1]) ? prefix + 1 : call.start, call.end};
    return read_source_location(place, record) || span_ends_with(place, ".java") ||
           span_starts_with(place, "Native Method") || span_starts_with(place, "Unknown Source");
}

static bool read_monitor(struct span text, struct line_record *record)
{
    record->wait = WAIT_MUTEX;
    return pattern_take("<0x%k>~(a %N)", &text, record) || pattern_take("<%k>~(a %N)", &text, record) ||
           pattern_take("%N@%k", &text, record);
}

/* The summary of a deadlock. Its second form is that of jstack -F and jhsdb. */
static bool read_summary_monitor(struct span text, struct line_record *record)
{
    record->wait = WAIT_MUTEX;
    if (!pattern_take("~a %N)", &text, record))
        pattern_take("~(a %N)", &text, record);
    return true;
}

static bool read_initialised_class(struct span text, struct line_record *record)
{
    record->wait = WAIT_STATIC_INIT;
    return pattern_take("%N$", &text, record);
}

/* Threads park on conditions, latches and futures too, which nobody holds. */
static bool read_parking(struct span text, struct line_record *record)
{
    if (!read_monitor(text, record))
        return false;
    if (!span_find(record->name, "Lock$") || !span_ends_with(record->name, "Sync"))
        record->wait = WAIT_CONDITION;
    return true;
}

/* ThreadMXBean prints eight frames, which may leave out the one that took a lock, but its headings name the
 * owner. A thread in Object.wait is not held up by the monitor's owner. */
static void read_owner(struct span text, struct line_record *record)
{
    struct line_record parts = blank_record, lock = blank_record;
    if (!pattern_take(" %c on %F owned by \"%T\" Id=", &text, &parts) ||
        !(span_equals(parts.command, "BLOCKED") ? read_monitor : read_parking)(parts.file, &lock) ||
        lock.wait != WAIT_MUTEX)
        return;
    record->flags |= NAMES_HOLDER;
    record->address = lock.address;
    record->detail = parts.detail;
}

/* Since version 19 the kernel's id of a thread is in decimal. */
static bool read_heading(struct span text, struct line_record *record)
{
    if (pattern_take("%*nid=0x%o", &text, record))
        record->tid = record->offset;
    else if (!pattern_take("%*nid=%t", &text, record) && !pattern_take("%*Id=%t", &text, record) &&
             !pattern_take("%* t@%t", &text, record) && !span_find(text, "prio="))
        return false;
    record->offset = 0;
    read_owner(text, record);
    return true;
}

static const struct line_form lines[] = {
    {"at ", RECORD_FRAME, FIRM, read_frame},
    {"\"%N\":$", RECORD_THREAD, FIRM | NAMED_ONLY},
    {"\"%N\" ", RECORD_THREAD, FIRM, read_heading},
    {"java.lang.Thread.State: ", RECORD_DETAIL, FIRM, ignore_rest},
    {"waiting to lock monitor 0x%x (object 0x%k,", RECORD_AWAITED, FIRM, read_summary_monitor},
    {"waiting to lock Monitor@0x%x (Object@0x%k,", RECORD_AWAITED, FIRM, read_summary_monitor},
    {"waiting on the Class initialization monitor for ", RECORD_AWAITED, FIRM, read_initialised_class},
    {"waiting for ownable synchronizer 0x%k,", RECORD_AWAITED, FIRM, read_summary_monitor},
    {"which is held by \"%N\"", RECORD_HOLDER, FIRM},
    {"waiting to lock ", RECORD_AWAITED, FIRM, read_monitor},
    {"waiting to re-lock in wait() ", RECORD_AWAITED, FIRM, read_monitor},
    {"blocked on ", RECORD_AWAITED, FIRM, read_monitor},
    {"parking to wait for ", RECORD_AWAITED, FIRM, read_parking},
    {"waiting on ", RECORD_AWAITED, FIRM, read_parking},
    {"locked ", RECORD_HELD, FIRM, read_monitor},
    {"<0x%k> (a %N)", RECORD_HELD, FIRM},
    {"java.util.concurrent.locks.%w@%k$", RECORD_HELD, FIRM},
    {"Full thread dump ", RECORD_BREAK, FIRM | NEW_MOMENT, ignore_rest},
    {"Found one Java-level deadlock", RECORD_BREAK, FIRM | TELLING},
    {"Caused by: ", RECORD_BREAK, FIRM, ignore_rest},
    {0},
};

const struct format java_format = {"jstack", lines};
