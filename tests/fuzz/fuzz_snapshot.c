/* Snapshot files. What was read before a mistake is analysed too, as it is for a file in a folder. */
#include "analyze/ranks/folding.h"
#include "diagnose/diagnose.h"
#include "exercise.h"
#include "snapshot/format.h"

static struct snapshot *read_in_halves(const char *text, size_t size)
{
    struct snapshot *snapshot = snapshot_create();
    snapshot->listed.whole_ranks = 1;
    struct snapshot_reader *reader = snapshot_reader_create(snapshot, "snapshot");
    if (succeeded(snapshot_reader_feed(reader, text, size / 2)))
        succeeded(snapshot_reader_feed(reader, text + size / 2, size - size / 2));
    snapshot_reader_destroy(reader);
    return snapshot;
}

/* As a node sends its ranks, and the root takes them. */
static void fold_and_merge(const struct diagnosis *diagnosis)
{
    size_t size = 0;
    AUTO_FREE char *document = folding_document(diagnosis, &size);
    struct examination root = {read_in_halves(document, size)};
    if (root.snapshot->processes.count)
        examination_judge(&root, built_in_rules());
    examination_deinit(&root);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct examination node = {read_in_halves((const char *)bytes, size)};
    if (node.snapshot->processes.count) {
        examination_judge(&node, built_in_rules());
        exercise_snapshot(node.snapshot);
        fold_and_merge(node.diagnosis);
    }
    examination_deinit(&node);
    return 0;
}
