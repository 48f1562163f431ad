#include "snapshot/profile_records.h"

static const struct field tally_fields[] = {
    FIELD("command", FIELD_STRING, struct tally_record, tally.command),
    FIELD("thread", FIELD_STRING, struct tally_record, tally.thread),
    FIELD("stack", FIELD_UNSIGNED, struct tally_record, stack),
    FIELD("running", FIELD_FLAG, struct tally_record, tally.spot.running),
    FIELD_AMONG("wait", wait_kind_names, struct tally_record, tally.spot.wait),
    FIELD("object", FIELD_STRING, struct tally_record, tally.spot.object),
    FIELD("time", FIELD_SIGNED, struct tally_record, tally.time),
    FIELD("woke", FIELD_FLAG, struct tally_record, tally.woke),
    FIELD("pid", FIELD_SIGNED, struct tally_record, tally.pid),
    FIELD("tid", FIELD_SIGNED, struct tally_record, tally.tid),
    FIELD("cpu", FIELD_SIGNED, struct tally_record, tally.cpu_time),
    FIELD("missed", FIELD_UNSIGNED, struct tally_record, missed),
    FIELD("last_active", FIELD_SIGNED, struct tally_record, tally.last_active),
};
const struct record_type tally_record = RECORD_TYPE("tally", tally_fields);

static const struct field link_fields[] = {
    FIELD("pid", FIELD_SIGNED, struct profile_link, pid),
    FIELD("tid", FIELD_SIGNED, struct profile_link, tid),
    FIELD_AMONG("wait", wait_kind_names, struct profile_link, wait),
    FIELD("object", FIELD_STRING, struct profile_link, object),
    FIELD("waker_pid", FIELD_SIGNED, struct profile_link, waker.pid),
    FIELD("waker_tid", FIELD_SIGNED, struct profile_link, waker.tid),
};
const struct record_type link_record = RECORD_TYPE("link", link_fields);

static const struct field totals_fields[] = {
    FIELD("elapsed", FIELD_SIGNED, struct profile_totals, elapsed),
    FIELD("ticks", FIELD_UNSIGNED, struct profile_totals, ticks),
    FIELD("slowed", FIELD_UNSIGNED, struct profile_totals, slowed_ticks),
    FIELD("perf", FIELD_UNSIGNED, struct profile_totals, perf_samples),
    FIELD("pauses", FIELD_UNSIGNED, struct profile_totals, pauses),
    FIELD("python_reads", FIELD_UNSIGNED, struct profile_totals, python_reads),
    FIELD("sleepers", FIELD_UNSIGNED, struct profile_totals, unwound_sleepers),
    FIELD("lost", FIELD_UNSIGNED, struct profile_totals, lost_samples),
    FIELD("threads", FIELD_UNSIGNED, struct profile_totals, most_threads),
    FIELD("processes", FIELD_UNSIGNED, struct profile_totals, most_processes),
    FIELD("perf_error", FIELD_SIGNED, struct profile_totals, perf_error),
    FIELD("quiet_for", FIELD_SIGNED, struct profile_totals, quiet_for),
    FIELD("lock_waiters", FIELD_UNSIGNED, struct profile_totals, lock_waiters),
    FIELD("lock_wait", FIELD_SIGNED, struct profile_totals, lock_wait),
    FIELD("ended", FIELD_FLAG, struct profile_totals, ended),
    FIELD("exited", FIELD_FLAG, struct profile_totals, exited),
};
const struct record_type totals_record = RECORD_TYPE("totals", totals_fields);
