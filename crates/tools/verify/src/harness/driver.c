/* Makes each call of a job file, and records how it ended. protocol.rs describes both files.
 * usage: driver JOB RESULTS junk|zero */
#define _GNU_SOURCE
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

typedef uint64_t word;

enum { GUARD = 1 << 20, MARGIN = 64, MARGIN_BYTE = 0x7e, MOST = 80, BLOCKED_SECONDS = 60 };

struct frame {
    word ints[8], floats[8], junk, *stack, stack_words, returned_int, returned_float, clobbered, entry_sp;
};
struct array { word bytes, at_start, is_output; };
struct outcome { word done, signal, pc, array, offset, returned_int, returned_float, clobbered; };

void fw_verify_call(struct frame *);
void fw_verify_signal(int, siginfo_t *, void *);
extern const char fw_verify_return[];

static sigjmp_buf escape;
static struct frame frame;
static struct outcome *outcome;
static word arrays, capacity;
static char *arena[MOST], *start[MOST];

static void blame(word n, const char *address) {
    outcome->array = n + 1;
    outcome->offset = address - start[n];
}

/* The registers are pc, then x1 to x31. */
static int lost_return_address(const unsigned long *registers) {
    for (int n = 1; n < 32; n++)
        if (registers[n] == (word)fw_verify_return) return 0;
    return registers[REG_SP] >= frame.entry_sp;
}

void fw_verify_stopped(int signal, siginfo_t *info, void *context) {
    const char *address = info->si_addr;
    outcome->signal = signal;
    const unsigned long *registers = ((ucontext_t *)context)->uc_mcontext.__gregs;
    outcome->pc = registers[REG_PC];
    outcome->clobbered = lost_return_address(registers);
    for (word n = 0; signal == SIGSEGV && n < arrays; n++)
        if (address >= arena[n] - GUARD && address < arena[n] + capacity + GUARD) blame(n, address);
    siglongjmp(escape, 1);
}

static void catch_signals(void) {
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    struct sigaction action = {.sa_sigaction = fw_verify_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGABRT, SIGPROF, SIGALRM};
    for (unsigned n = 0; n < sizeof signals / sizeof *signals; n++) sigaction(signals[n], &action, 0);
}

static word *map(const char *path, int writable) {
    int file = open(path, writable ? O_RDWR : O_RDONLY);
    return mmap(0, lseek(file, 0, SEEK_END), PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file, 0);
}

static word words(word bytes) { return (bytes + 7) / 8; }

static const word *contents(const struct array *array) { return (const word *)(array + 1); }

/* The watched bytes on the side of an array that no guard page touches. */
static char *margin(const struct array *array, word n) {
    return array->at_start ? start[n] + array->bytes : start[n] - MARGIN;
}

static void blame_change(word n, const char *found, const void *wanted, word bytes) {
    if (outcome->array || !memcmp(found, wanted, bytes)) return;
    const char *byte = wanted;
    while (*found == *byte++) found++;
    blame(n, found);
}

/* Makes one call, and gives the job's next word. `outcome` moves on to the next record. */
static const word *call(const word *job, word junk) {
    static const struct array *array[MOST];
    static word argument[16 + MOST];
    char untouched[MARGIN];
    memset(untouched, MARGIN_BYTE, MARGIN);
    word microseconds = *job++, count = *job++;
    for (word n = 0; n < arrays; n++) {
        array[n] = (const struct array *)job;
        job = contents(array[n]) + words(array[n]->bytes);
        start[n] = array[n]->at_start ? arena[n] : arena[n] + capacity - array[n]->bytes;
        memcpy(start[n], contents(array[n]), array[n]->bytes);
        memcpy(margin(array[n], n), untouched, MARGIN);
    }
    for (word n = 0; n < count; n++, job += 2)
        argument[n] = job[0] == 0 ? job[1] : job[0] == 1 ? junk : (word)start[job[0] - 2] + job[1];
    memcpy(&frame, argument, 16 * sizeof(word));
    frame.junk = junk;
    frame.stack = argument + 16;
    frame.stack_words = count - 16;

    struct itimerval limit = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
    setitimer(ITIMER_PROF, &limit, 0);
    alarm(BLOCKED_SECONDS + limit.it_value.tv_sec);
    const word *volatile next = job;
    if (!sigsetjmp(escape, 0)) {
        fw_verify_call(&frame);
        outcome->returned_int = frame.returned_int;
        outcome->returned_float = frame.returned_float;
        outcome->clobbered = frame.clobbered;
    }

    word *out = (word *)(outcome + 1);
    for (word n = 0; n < arrays; n++) {
        if (!outcome->signal) blame_change(n, margin(array[n], n), untouched, MARGIN);
        if (array[n]->is_output) {
            memcpy(out, start[n], array[n]->bytes);
            out += words(array[n]->bytes);
        } else if (!outcome->signal) {
            blame_change(n, start[n], contents(array[n]), array[n]->bytes);
        }
    }
    outcome->done = 1;
    if (outcome->signal == SIGPROF || outcome->signal == SIGALRM) _exit(0);
    outcome = (struct outcome *)out;
    return next;
}

/* Rewrites instructions, and gives the job's next word. */
static const word *patch(const word *job) {
    for (word count = *job++; count--; job += 2) {
        word page = job[0] & ~(word)0xfff;
        if (mprotect((void *)page, job[0] + 4 - page, PROT_READ | PROT_WRITE | PROT_EXEC)) _exit(2);
        memcpy((void *)job[0], job + 1, 4);
    }
    __asm__ volatile("fence.i" ::: "memory");
    return job;
}

/* clang rounds to __bf16 by calling this, which libgcc has only from version 14. */
__attribute__((weak)) float __truncsfbf2(float x) {
    union { float number; uint32_t bits; } it = {x};
    it.bits = 0xffff0000 | (x != x ? 0x7fc0 : (it.bits + 0x7fff + (it.bits >> 16 & 1)) >> 16);
    return it.number;
}

/* The linker wraps `main`, so that the kernel's file may have one of its own. */
int __wrap_main(int argc, char **argv) {
    if (argc != 4) return 2;
    const word *job = map(argv[1], 0);
    word *results = map(argv[2], 1);
    if (job == MAP_FAILED || results == MAP_FAILED) return 2;
    word calls = *job++;
    arrays = *job++;
    capacity = (*job++ + MARGIN + 0xffff) & ~(word)0xffff;
    job = patch(job);
    for (word n = 0; n < arrays; n++) {
        char *region = mmap(0, capacity + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (region == MAP_FAILED) return 2;
        arena[n] = region + GUARD;
        if (mprotect(arena[n], capacity, PROT_READ | PROT_WRITE)) return 2;
    }
    catch_signals();
    results[0] = 1;
    outcome = (struct outcome *)(results + 1);
    int junk = !strcmp(argv[3], "junk");
    while (calls--) {
        word pattern = *job++;
        job = call(job, junk ? pattern : 0);
    }
    _exit(0);
}
