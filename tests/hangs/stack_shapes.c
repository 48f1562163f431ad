/* A thread for each shape of stack that is hard to unwind. Each is named after its shape, and blocks for
 * ever. */
#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "hang.h"

enum {
    RECURSION_DEPTH = 100000,
    ALTERNATE_STACK_SIZE = 64 << 10,
};

static int silent_pipe[2];
static atomic_int blocked_count;
static volatile size_t run_time_size = 4000;

KEEP_FRAME static void block_in_read(void)
{
    char byte;
    blocked_count++;
    if (read(silent_pipe[0], &byte, 1) >= 0) /* line of read */
        abort();
}

/* A pause would end this call with EINTR, so hangdiag must do without the registers. */
KEEP_FRAME static void block_in_epoll(void)
{
    struct epoll_event event;
    blocked_count++;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    abort();
}

__attribute__((always_inline)) static inline void inlined_inner(void)
{
    block_in_read(); /* line of inlined_inner */
}

__attribute__((always_inline)) static inline void inlined_outer(void)
{
    inlined_inner(); /* line of inlined_outer */
}

KEEP_FRAME static void plain(void)
{
    inlined_outer(); /* line of plain */
}

KEEP_FRAME static void dispatch(int kind)
{
    volatile char buffer[300] = {0};
    switch (kind + buffer[0]) {
    case 0:
        puts("zero");
        break;
    case 1:
        putchar('1');
        break;
    case 2:
        sleep(2);
        break;
    case 3:
        block_in_epoll();
        break;
    case 4:
        fflush(stdout);
        break;
    default:
        abort();
    }
    buffer[1] = 1;
}

KEEP_FRAME static void epoll(void)
{
    dispatch(3);
}

/* syscall has no frame, so where there is a link register its return address is not on the stack. */
KEEP_FRAME static void leaf_by_pointer(void)
{
    blocked_count++;
    for (int set = epoll_create1(0);
         syscall(SYS_epoll_pwait, set, &(struct epoll_event){0}, 1, -1, NULL, 0) < 0;)
        continue;
    abort();
}

KEEP_FRAME static void leaf(void)
{
    leaf_by_pointer();
}

KEEP_FRAME static void large_frame(void)
{
    struct epoll_event events[10000];
    blocked_count++;
    epoll_wait(epoll_create1(0), events, 10000, -1);
    abort();
}

/* glibc has no call frame information for the instruction at which this blocks. */
KEEP_FRAME static void spawning(void)
{
    static char *const arguments[] = {"true", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "fifo", O_RDONLY, 0);
    blocked_count++;
    posix_spawnp(NULL, "true", &actions, NULL, arguments, NULL);
    abort();
}

KEEP_FRAME static void stale_call(int depth)
{
    if (depth)
        stale_call(depth - 1);
    __asm__ volatile("");
}

/* Its variable part is full of the return addresses of calls that have ended. */
KEEP_FRAME static void variable_frame(void)
{
    stale_call(100);
    char *space = alloca(run_time_size);
    blocked_count++;
    epoll_wait(epoll_create1(0), (struct epoll_event *)space, 1, -1);
    abort();
}

KEEP_FRAME static void handler(int signal)
{
    (void)signal;
    block_in_read();
}

KEEP_FRAME static void in_handler(void)
{
    raise(SIGUSR1);
}

KEEP_FRAME static void on_other_stack(void)
{
    stack_t stack = {.ss_sp = malloc(ALTERNATE_STACK_SIZE), .ss_size = ALTERNATE_STACK_SIZE};
    sigaltstack(&stack, NULL);
    raise(SIGUSR1);
}

KEEP_FRAME static void null_call(void)
{
    void (*volatile nowhere)(void) = NULL;
    nowhere();
}

/* A linker's stub, whose slot cannot be read: the signal comes with the stub's jump as the next instruction.
 */
KEEP_FRAME static void in_stub(void)
{
#ifdef __x86_64__
    static const unsigned char jump[] = {0xff, 0x25, 0x00, 0x10, 0x00, 0x00}; /* jmp *0x1000(%rip) */
    char *pages = mmap(NULL, 0x2000, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, sizeof jump, PROT_READ | PROT_WRITE);
    memcpy(pages, jump, sizeof jump);
    mprotect(pages, sizeof jump, PROT_READ | PROT_EXEC);
    ((void (*)(void))pages)();
#endif
    block_in_read();
}

KEEP_FRAME static void in_vdso(void)
{
    time_t *volatile unmapped = (time_t *)8;
#ifdef __x86_64__
    time(unmapped);
#else
    clock_gettime(CLOCK_REALTIME_COARSE, (struct timespec *)unmapped);
#endif
    block_in_read();
}

KEEP_FRAME static void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        block_in_read();
    __asm__ volatile("");
}

KEEP_FRAME static void recursion(void)
{
    recurse(RECURSION_DEPTH);
}

KEEP_FRAME static void overwritten(void)
{
    memset(__builtin_frame_address(0), 0x41, 64);
    block_in_read();
}

/* Makes its frame its own caller. */
KEEP_FRAME static void tie_loop(void)
{
    void *volatile *frame = __builtin_frame_address(0);
    frame[0] = (void *)frame;
    block_in_read();
}

KEEP_FRAME static void looped(void)
{
    /* So that its frame is found through the frame pointer. */
    __asm__ volatile("" : : "r"(alloca(run_time_size)));
    tie_loop();
}

/* Each calls its argument. */
void rbx_based(void (*)(void)), without_cfi(void (*)(void)), cfi_that_libdw_refuses(void (*)(void));
#define FUNCTION(name, body)                                                                                 \
    ".text; .type " name ", %function; " name ": " body "; .size " name ", .-" name "\n"
#ifdef __x86_64__
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const unsigned char generated_code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
__asm__(FUNCTION("rbx_based", ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
                              "mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-64, %rsp; call *%rdi;"
                              "mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc"));
__asm__(FUNCTION("without_cfi",
                 "push %rbp; xor %ebp, %ebp; sub $80, %rsp; call *%rdi; add $80, %rsp; pop %rbp; ret"));
/* A new register for a frame address that was an expression, as hand-written cryptography code has it. */
__asm__(FUNCTION("cfi_that_libdw_refuses", ".cfi_startproc; .cfi_escape 0x0f, 2, 0x77, 8; sub $24, %rsp;"
                                           ".cfi_def_cfa_register rsp; .cfi_def_cfa_offset 32; call *%rdi;"
                                           "add $24, %rsp; ret; .cfi_endproc"));
#else
/* stp x29, x30, [sp, #-48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #48; ret */
static const uint32_t generated_code[] = {0xa9bd7bfd, 0x910003fd, 0xd63f0000, 0xa8c37bfd, 0xd65f03c0};
__asm__(FUNCTION("rbx_based",
                 ".cfi_startproc; stp x27, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x27, -16;"
                 ".cfi_offset x30, -8; mov x27, sp; .cfi_def_cfa_register x27; and sp, x27, #-64; blr x0;"
                 "mov sp, x27; ldp x27, x30, [sp], #16; ret; .cfi_endproc"));
/* As libomp's __kmp_invoke_microtask, whose frame pointer points below the saved one. */
__asm__(
    FUNCTION("with_empty_cfi",
             ".cfi_startproc; stp x29, x30, [sp, #-16]!; stp x19, x20, [sp, #-16]!; mov x29, sp; mov w9, #2;"
             "sub sp, sp, w9, uxtw #4; blr x0; mov sp, x29; ldp x19, x20, [sp], #16;"
             "ldp x29, x30, [sp], #16; ret; .cfi_endproc"));
__asm__(
    FUNCTION("without_cfi",
             "stp x29, x30, [sp, #-32]!; mov x29, xzr; sub sp, sp, #80; bl with_empty_cfi; add sp, sp, #80;"
             "ldp x29, x30, [sp], #32; ret"));
__asm__(FUNCTION("cfi_that_libdw_refuses",
                 ".cfi_startproc; .cfi_escape 0x0f, 2, 0x8f, 0; str x30, [sp, #-32]!;"
                 ".cfi_def_cfa_register sp; .cfi_def_cfa_offset 32; .cfi_offset x30, -32; blr x0;"
                 "ldr x30, [sp], #32; ret; .cfi_endproc"));
#endif

KEEP_FRAME static void rbx_frame(void)
{
    rbx_based(block_in_read);
}

KEEP_FRAME static void no_cfi(void)
{
    without_cfi(block_in_read);
}

KEEP_FRAME static void odd_cfi(void)
{
    cfi_that_libdw_refuses(block_in_read);
}

KEEP_FRAME static void generated(void)
{
    char *page =
        mmap(NULL, sizeof generated_code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, generated_code, sizeof generated_code);
    mprotect(page, sizeof generated_code, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(page, page + sizeof generated_code);
    ((void (*)(void (*)(void)))page)(block_in_read);
}

#define SHAPE(name)                                                                                          \
    {                                                                                                        \
#name, name                                                                                          \
    }
static const struct shape {
    const char *name;
    void (*run)(void);
} shapes[] = {
    SHAPE(plain),     SHAPE(epoll),   SHAPE(variable_frame),  SHAPE(in_handler),  SHAPE(on_other_stack),
    SHAPE(null_call), SHAPE(in_vdso), SHAPE(recursion),       SHAPE(overwritten), SHAPE(looped),
    SHAPE(rbx_frame), SHAPE(no_cfi),  SHAPE(odd_cfi),         SHAPE(generated),   SHAPE(large_frame),
    SHAPE(spawning),  SHAPE(leaf),    SHAPE(leaf_by_pointer), SHAPE(in_stub),
};

KEEP_FRAME static void *run_shape(void *shape)
{
    ((const struct shape *)shape)->run();
    return NULL;
}

/* The arguments name the shapes. */
int main(int argc, char **argv)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    if (pipe(silent_pipe) != 0 || sigaction(SIGUSR1, &action, NULL) != 0 ||
        sigaction(SIGSEGV, &action, NULL) != 0)
        return 1;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    for (int i = 1; i < argc; i++) {
        const struct shape *shape = shapes;
        while (strcmp(shape->name, argv[i]) != 0)
            if (++shape == shapes + sizeof shapes / sizeof *shapes)
                return 2;
        pthread_t thread;
        pthread_create(&thread, &attributes, run_shape, (void *)shape);
        pthread_setname_np(thread, shape->name);
    }
    while (blocked_count < argc - 1)
        usleep(1000);
    announce_ready();
    sleep_for_ever();
}
