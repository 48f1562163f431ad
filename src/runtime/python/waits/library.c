#include "runtime/python/waits/library.h"

#include "base/text.h"

enum {
    HELPER_LIMIT = 3 /* unlisted frames of these files that may lie between two listed ones */
};

static const struct library_call *call_of_frame(const struct python_scene *scene,
                                                const struct python_frame *frame)
{
    VECTOR_EACH (call, &scene->view->knowledge->python_calls)
        if (!call->text_only &&
            frame_runs_method(&scene->reader, frame, call->file, call->function, call->self_type))
            return call;
    return NULL;
}

static bool frame_is_in_library(const struct python_scene *scene, const struct python_frame *frame)
{
    VECTOR_EACH (call, &scene->view->knowledge->python_calls)
        if (!call->text_only && string_ends_with(frame->code->file, call->file))
            return true;
    return false;
}

const struct library_call *library_call_find(const struct python_scene *scene, struct python_thread *thread)
{
    struct library_call found = {0};
    for (size_t i = 0; i < thread->stack.frames.count && i <= thread->library_frames + HELPER_LIMIT; i++) {
        const struct python_frame *frame = &thread->stack.frames.items[i];
        if (!frame_is_in_library(scene, frame))
            break;
        const struct library_call *call = call_of_frame(scene, frame);
        if (call) {
            bool retries = found.retries, remote = found.remote;
            found = *call;
            found.retries |= retries;
            found.remote |= remote;
            thread->library_frames = i + 1;
        }
    }
    return found.file ? arena_copy(scene->view->scratch, &found, sizeof found) : NULL;
}

bool frame_is_condition_wait(const struct python_scene *scene, const struct python_frame *frame)
{
    return frame_runs_method(&scene->reader, frame, "/threading.py", "wait", "Condition");
}
