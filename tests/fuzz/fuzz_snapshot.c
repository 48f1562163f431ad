/* Snapshot files. What was read before a mistake is analysed too, as it is for a file in a folder. */
#include "exercise.h"
#include "snapshot/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *text = (const char *)bytes;
    struct snapshot *snapshot = snapshot_create();
    snapshot->listed.whole_ranks = 1;
    struct snapshot_reader *reader = snapshot_reader_create(snapshot, "snapshot");
    if (succeeded(snapshot_reader_feed(reader, text, size / 2)))
        succeeded(snapshot_reader_feed(reader, text + size / 2, size - size / 2));
    snapshot_reader_destroy(reader);
    members_settle(snapshot);
    if (snapshot->processes.count)
        exercise_snapshot(snapshot);
    snapshot_destroy(snapshot);
    return 0;
}
