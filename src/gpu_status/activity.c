#include "gpu_status/activity.h"

#include "base/text.h"
#include "gpu_status/events.h"
#include "gpu_status/moment.h"
#include "snapshot/snapshot.h"

const char *const gpu_activity_names[GPU_ACTIVITY_COUNT] = {"unknown", "working", "spinning",
                                                            "idle",    "faulted", "silent"};

struct sample_tally {
    size_t moments[GPU_ACTIVITY_COUNT];
    size_t
        unattributed[GPU_ACTIVITY_COUNT]; /* what a shared device did while the process's part is unknown */
    int64_t first, last;                  /* of the moments that are known */
};

static void tally_moment(struct sample_tally *tally, const struct gpu_use *use,
                         const struct gpu_sample *sample, const struct gpu_share *share)
{
    enum gpu_activity device = gpu_moment_alone(use, sample, share);
    enum gpu_activity own =
        gpu_sample_is_shared(sample) ? gpu_moment_among_others(use, sample, share) : device;
    tally->moments[own]++;
    if (own == GPU_ACTIVITY_UNKNOWN) {
        tally->unattributed[device]++;
    } else {
        tally->first = tally->first ? tally->first : sample->time;
        tally->last = sample->time;
    }
}

static struct sample_tally use_tally(const struct gpu_use *use)
{
    struct sample_tally tally = {0};
    size_t next = 0;
    VECTOR_EACH (sample, &use->device->samples) {
        while (next < use->shares.count && use->shares.items[next].time < sample->time)
            next++;
        if (next < use->shares.count && use->shares.items[next].time == sample->time)
            tally_moment(&tally, use, sample, &use->shares.items[next]);
    }
    return tally;
}

static bool use_has_copied(const struct gpu_use *use)
{
    return use->shares.count && use->shares.items[0].copy_time != GPU_NO_FIGURE &&
           VECTOR_LAST(&use->shares).copy_time > use->shares.items[0].copy_time;
}

static enum gpu_activity unknown_because(enum gpu_doubt reason, enum gpu_doubt *why)
{
    *why = reason;
    return GPU_ACTIVITY_UNKNOWN;
}

enum gpu_activity gpu_use_activity(const struct gpu_use *use, enum gpu_doubt *why)
{
    struct sample_tally tally = use_tally(use);
    size_t idle = tally.moments[GPU_ACTIVITY_IDLE], spinning = tally.moments[GPU_ACTIVITY_SPINNING];
    if (use_has_copied(use))
        return GPU_ACTIVITY_WORKING;
    if (use->device->partitioned)
        return unknown_because(GPU_DOUBT_PARTITIONED, why);
    if (tally.moments[GPU_ACTIVITY_WORKING] || (idle && spinning))
        return GPU_ACTIVITY_WORKING;
    if (tally.unattributed[GPU_ACTIVITY_WORKING] || (tally.unattributed[GPU_ACTIVITY_SPINNING] && !spinning))
        return unknown_because(GPU_DOUBT_SHARED, why);
    if (idle + spinning == 0)
        return unknown_because(GPU_DOUBT_NO_FIGURES, why);
    if (idle + spinning < GPU_SAMPLES_NEEDED || tally.last - tally.first < GPU_SPAN_NEEDED)
        return unknown_because(GPU_DOUBT_TOO_BRIEF, why);
    return idle ? GPU_ACTIVITY_IDLE : GPU_ACTIVITY_SPINNING;
}

bool gpu_use_needs_samples(const struct gpu_use *use)
{
    enum gpu_doubt why = GPU_DOUBT_NONE;
    gpu_use_activity(use, &why);
    return why == GPU_DOUBT_TOO_BRIEF;
}

/* A lost device lists no processes, so one that is listed nowhere may have been on it. */
static bool device_concerns(const struct gpu_device *device, const struct process *process)
{
    VECTOR_EACH (use, &process->gpu.uses)
        if ((*use)->device == device)
            return true;
    return process->gpu.uses.count == 0;
}

struct troubles {
    bool broken_device, event, silence;
};

static struct troubles process_troubles(const struct snapshot *snapshot, const struct process *process)
{
    struct troubles troubles = {0};
    for (enum gpu_vendor vendor = 0; vendor < GPU_VENDOR_COUNT; vendor++) {
        const struct gpu_driver *driver = gpu_driver_of(snapshot, process, vendor);
        if (!driver)
            continue;
        VECTOR_EACH (device, &driver->devices)
            troubles.broken_device |= (*device)->health != GPU_HEALTHY && device_concerns(*device, process);
        VECTOR_EACH (event, &driver->events)
            troubles.event |= gpu_event_concerns(driver, event, process);
        troubles.silence |= driver->silent_call != NULL;
    }
    return troubles;
}

static bool agent_saw_launches(const struct process *process)
{
    const struct gpu_agent_look *latest = gpu_agent_look_of(process);
    return latest && latest->launches > process->gpu.agent_looks.items[0].launches;
}

static enum gpu_activity sampled_activity(const struct process *process)
{
    bool seen[GPU_ACTIVITY_COUNT] = {false};
    enum gpu_doubt why;
    VECTOR_EACH (use, &process->gpu.uses)
        seen[gpu_use_activity(*use, &why)] = true;
    if (seen[GPU_ACTIVITY_WORKING] || agent_saw_launches(process))
        return GPU_ACTIVITY_WORKING;
    if (seen[GPU_ACTIVITY_SPINNING])
        return GPU_ACTIVITY_SPINNING;
    return seen[GPU_ACTIVITY_IDLE] && !seen[GPU_ACTIVITY_UNKNOWN] ? GPU_ACTIVITY_IDLE : GPU_ACTIVITY_UNKNOWN;
}

enum gpu_activity gpu_activity_of(const struct snapshot *snapshot, const struct process *process)
{
    process = whole_process_like(process);
    struct troubles troubles = process_troubles(snapshot, process);
    enum gpu_activity sampled = sampled_activity(process);
    /* A device can go on working while it awaits a reset, and a program can recover from an error. */
    if (sampled == GPU_ACTIVITY_WORKING && !troubles.silence)
        return sampled;
    if (troubles.broken_device || troubles.event)
        return GPU_ACTIVITY_FAULTED;
    return troubles.silence ? GPU_ACTIVITY_SILENT : sampled;
}
