/* Writes and reads the members of kins. They come first in a document, so that a reader can skip the rest. */
#include <limits.h>

#include "snapshot/fold/shape.h"
#include "snapshot/reader.h"
#include "snapshot/writer.h"

enum {
    /* Reports show a few ranks of each kin in full, and a series needs more than one to compare. */
    DOCUMENTS_FOR_EACH_KIN = 4
};

struct cohort_record {
    uint64_t behaviour;
    bool interchangeable;
    const char *host;
    int64_t time;
    uint32_t shape;
};

static const struct field cohort_fields[] = {
    FIELD("kin", FIELD_HEX, struct cohort_record, behaviour),
    FIELD("interchangeable", FIELD_FLAG, struct cohort_record, interchangeable),
    FIELD("host", FIELD_STRING, struct cohort_record, host),
    FIELD("time", FIELD_SIGNED, struct cohort_record, time),
    FIELD("shape", FIELD_UNSIGNED, struct cohort_record, shape),
};
const struct record_type cohort_record = RECORD_TYPE("cohort", cohort_fields);

static const struct field member_fields[] = {
    FIELD("rank", FIELD_SIGNED, struct kin_member, rank),
    FIELD("pid", FIELD_SIGNED, struct kin_member, pid),
    FIELD("tid", FIELD_SIGNED, struct kin_member, tid),
    FIELD("numbers", FIELD_WORD, struct kin_member, numbers),
    FIELD("unarrived", FIELD_UNSIGNED, struct kin_member, unarrived),
    FIELD("pauses", FIELD_UNSIGNED, struct kin_member, pauses),
};
const struct record_type member_record = RECORD_TYPE("member", member_fields);

static const struct field ordinary_fields[] = {{"rest", FIELD_HEX, 0, sizeof(uint64_t)}};
const struct record_type ordinary_record = RECORD_TYPE("ordinary", ordinary_fields);

/* A cohort's members are written together, and those of one host need not be neighbours in the list. */
static const struct kin_member **group_by_cohort(struct arena *arena, const struct member_list *list)
{
    struct map *positions = map_create(arena);
    size_t count = list->members.count, *cohorts = ARENA_NEW(arena, size_t, count),
           *starts = ARENA_NEW(arena, size_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        cohorts[i] = map_number(positions, &list->members.items[i].cohort, sizeof(const struct cohort *));
        starts[cohorts[i] + 1]++;
    }
    for (size_t i = 1; i < count; i++)
        starts[i] += starts[i - 1];
    const struct kin_member **grouped = ARENA_NEW(arena, const struct kin_member *, count);
    for (size_t i = 0; i < count; i++)
        grouped[starts[cohorts[i]]++] = &list->members.items[i];
    return grouped;
}

void write_members(struct snapshot_writer *writer, const struct member_list *list)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct kin_member **members = group_by_cohort(&scratch, list);
    for (size_t i = 0; i < list->members.count; i++) {
        struct kin_member member = *members[i];
        const struct cohort *cohort = member.cohort;
        if (i == 0 || cohort != members[i - 1]->cohort)
            writer_put(writer, &cohort_record,
                       &(struct cohort_record){cohort->kin->behaviour, cohort->kin->interchangeable,
                                               cohort->host, cohort->time,
                                               writer_shape_number(writer, cohort->shape)});
        member.tid = member.tid == member.pid ? 0 : member.tid;
        writer_put(writer, &member_record, &member);
    }
    if (writer->plan && writer->plan->is_ordinary)
        writer_put(writer, &ordinary_record, &writer->plan->rest);
}

bool read_cohort(struct snapshot_reader *reader, char *fields)
{
    struct snapshot *snapshot = reader->snapshot;
    struct cohort_record record = {0};
    if (!record_parse(snapshot, &cohort_record, fields, &record) || record.time < 0 || record.shape == 0 ||
        record.shape > reader->shapes.count)
        return false;
    struct cohort cohort = {
        member_list_kin(&snapshot->arena, &snapshot->listed, record.behaviour, record.interchangeable),
        record.host, record.time, reader->shapes.items[record.shape - 1]};
    reader->cohort = arena_copy(&snapshot->arena, &cohort, sizeof cohort);
    VECTOR_PUSH(NULL, &reader->kins, cohort.kin);
    return true;
}

bool read_member(struct snapshot_reader *reader, char *fields)
{
    struct snapshot *snapshot = reader->snapshot;
    struct kin_member member = {reader->cohort, ""};
    if (!member.cohort || !record_parse(snapshot, &member_record, fields, &member))
        return false;
    member.tid = member.tid ? member.tid : member.pid;
    if (member.rank < 0 || member.rank == INT_MAX || member.pid <= 0 || member.tid <= 0 ||
        member.tid >= FIRST_TASK_ID || !shape_is_one_segment(member.numbers) ||
        strlen(member.numbers) > LONGEST_SHAPE)
        return false;
    member.numbers = *member.numbers ? arena_copy_string(&snapshot->arena, member.numbers) : "";
    reader->continues_series |= snapshot_find_process(snapshot, member.cohort->host, member.pid) != NULL;
    VECTOR_PUSH(&snapshot->arena, &snapshot->listed.members, member);
    return true;
}

bool read_ordinary(struct snapshot_reader *reader, char *fields)
{
    struct member_list *list = &reader->snapshot->listed;
    uint64_t rest = 0;
    if (!reader->cohort || reader->process ||
        !record_parse(reader->snapshot, &ordinary_record, fields, &rest))
        return false;
    VECTOR_PUSH(NULL, &reader->kins, member_list_kin(&reader->snapshot->arena, list, rest, false));
    reader->skipping =
        list->whole_ranks && list->members.count > list->whole_ranks && !reader->continues_series;
    VECTOR_EACH (kin, &reader->kins)
        reader->skipping &= (*kin)->documents >= DOCUMENTS_FOR_EACH_KIN;
    return true;
}

static int by_address(const void *a, const void *b)
{
    return COMPARE((uintptr_t) * (struct kin *const *)a, (uintptr_t) * (struct kin *const *)b);
}

void reader_count_document(struct snapshot_reader *reader)
{
    if (reader->damaged || reader->skipping)
        return;
    VECTOR_SORT(&reader->kins, by_address);
    VECTOR_EACH (kin, &reader->kins)
        (*kin)->documents += kin == reader->kins.items || *kin != kin[-1];
}
