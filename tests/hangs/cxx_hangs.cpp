// Hangs in the C++ runtime: guarded statics, terminate handlers, destructors and the unwinder.
#include <csignal>
#include <dlfcn.h>
#include <exception>
#include <execinfo.h>
#include <future>
#include <link.h>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <string>
#include <sys/mman.h>

#include "modes.h"

extern "C" void __register_frame(void *table);

namespace app
{
std::mutex crash_lock;
std::shared_mutex cache_lock;
} // namespace app

static int stage;
static bool config_is_slow;

int registry();

KEEP_FRAME static int read_config()
{
    if (config_is_slow) {
        announce_ready();
        take_an_hour();
    }
    stage_meet(&stage, 2);
    return registry();
}

KEEP_FRAME int config()
{
    static int settings = read_config();
    return settings;
}

KEEP_FRAME static int fill_registry()
{
    stage_meet(&stage, 2);
    announce_ready();
    return config();
}

KEEP_FRAME int registry()
{
    static int entries = fill_registry();
    return entries;
}

KEEP_FRAME static void *use_config(void *unused)
{
    config();
    return unused;
}

static void static_cycle()
{
    start_thread_named(nullptr, use_config, nullptr);
    registry();
}

static void static_slow()
{
    config_is_slow = true;
    start_thread_named(nullptr, use_config, nullptr);
    config();
}

KEEP_FRAME static void insert_in_cache()
{
    std::unique_lock<std::shared_mutex> writing(app::cache_lock);
}

KEEP_FRAME static void read_lock_upgrade()
{
    std::shared_lock<std::shared_mutex> reading(app::cache_lock);
    announce_ready();
    insert_in_cache();
}

struct Tagged {
    virtual ~Tagged() = default;
    int tag = 0;
};

struct ShardError : Tagged, std::out_of_range {
    using std::out_of_range::out_of_range;
};

struct UploadError : std::exception {
    std::string reason = "the log server refused the upload";
};

KEEP_FRAME static void upload_log()
{
    throw UploadError();
}

KEEP_FRAME static void save_state() noexcept
{
    upload_log();
}

KEEP_FRAME static void on_terminate()
{
    std::lock_guard<std::mutex> guard(app::crash_lock);
    try {
        upload_log();
    } catch (...) {
        std::terminate();
    }
}

KEEP_FRAME static void *pick_shard(void *)
{
    throw ShardError("shard 9 of 8");
}

static void terminate_twice()
{
    std::set_terminate(on_terminate);
    announce_ready();
    pthread_join(start_thread_named(nullptr, pick_shard, nullptr), nullptr);
}

struct Checkpoint {
    KEEP_FRAME ~Checkpoint()
    {
        save_state();
    }
};

// The first exception is still unwinding, and so in no list of caught ones, when the second ends the program.
KEEP_FRAME static void throw_while_unwinding()
{
    std::set_terminate([] { app::crash_lock.lock(); });
    app::crash_lock.lock();
    announce_ready();
    try {
        Checkpoint checkpoint;
        pick_shard(nullptr);
    } catch (const ShardError &) {
    }
}

KEEP_FRAME static void retry_later()
{
    try {
        std::rethrow_exception(std::make_exception_ptr(std::runtime_error("server busy")));
    } catch (const std::exception &) {
        announce_ready();
        take_an_hour();
    }
}

KEEP_FRAME static void *drain_queue(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_cond_wait(&work_arrived, &lock);
    return unused;
}

struct Logger {
    pthread_t worker = start_thread_named(nullptr, drain_queue, nullptr);

    KEEP_FRAME ~Logger()
    {
        pthread_join(worker, nullptr);
    }
};

static void join_at_exit()
{
    static Logger logger;
    announce_ready();
    exit(0);
}

KEEP_FRAME static void sample_stack(int)
{
    void *addresses[16];
    backtrace(addresses, 16);
}

// libgcc first reads a registered table under its lock. Here that read faults, into a handler that unwinds.
KEEP_FRAME static void unwinder_reentered()
{
    sample_stack(0);
    auto *table =
        static_cast<int *>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    table[0] = 16;
    __register_frame(table);
    mprotect(table, 4096, PROT_NONE);
    signal(SIGSEGV, sample_stack);
    announce_ready();
    upload_log();
}

KEEP_FRAME static int list_module(dl_phdr_info *, size_t, void *)
{
    stage_meet(&stage, 2);
    app::crash_lock.lock();
    return 1;
}

KEEP_FRAME static void *list_modules(void *unused)
{
    dl_iterate_phdr(list_module, nullptr);
    return unused;
}

// libunwind finds each module's tables through dl_iterate_phdr, as libgcc did before glibc 2.35.
static int (*walk_stack)(void **addresses, int size);

KEEP_FRAME static void sample_with_libunwind(int)
{
    void *addresses[16];
    walk_stack(addresses, 16);
}

KEEP_FRAME static void unwinder_needs_loader()
{
    void *library = dlopen("libunwind.so.8", RTLD_NOW);
    MUST(library);
    walk_stack = reinterpret_cast<decltype(walk_stack)>(dlsym(library, "unw_backtrace"));
    app::crash_lock.lock();
    start_thread_named(nullptr, list_modules, nullptr);
    stage_meet(&stage, 2);
    signal(SIGPROF, sample_with_libunwind);
    announce_ready();
    raise(SIGPROF);
}

KEEP_FRAME static void promise_not_kept()
{
    std::promise<int> answer;
    announce_ready();
    answer.get_future().get();
}

struct Flusher {
    KEEP_FRAME ~Flusher()
    {
        promise_not_kept();
    }
};

KEEP_FRAME static void read_mesh()
{
    throw std::runtime_error("mesh has no cells");
}

KEEP_FRAME static void flush_after(void (*step)())
{
    Flusher flusher;
    step();
}

KEEP_FRAME static void flush_while_unwinding()
{
    try {
        flush_after(read_mesh);
    } catch (const std::exception &) {
    }
}

// The stack still mentions both exceptions: one that is freed, and one that is kept.
KEEP_FRAME static void flush_after_catching()
{
    static std::exception_ptr kept;
    flush_after([] {
        for (int i = 0; i < 2; i++) {
            try {
                read_mesh();
            } catch (const std::exception &) {
                kept = std::current_exception();
            }
        }
    });
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        MODE(static_cycle),     MODE(static_slow),           MODE(read_lock_upgrade),
        MODE(terminate_twice),  MODE(throw_while_unwinding), MODE(retry_later),
        MODE(join_at_exit),     MODE(unwinder_reentered),    MODE(unwinder_needs_loader),
        MODE(promise_not_kept), MODE(flush_while_unwinding), MODE(flush_after_catching),
    };
    return RUN_MODE(modes, argc, argv);
}
