/* A plain read loop, and a pool of threads that runs both it and Foldwork's kernels. */

#include <pthread.h>
#include <stdint.h>

typedef void task(const void *env, int64_t n);
struct pool {
    int64_t threads;
    void (*run)(const struct pool *, task *, const void *env, int64_t tasks);
};
struct job {
    task *task;
    const void *env;
    int64_t tasks, next;
};

static void *work(void *shared) {
    struct job *job = shared;
    for (int64_t n; (n = __atomic_fetch_add(&job->next, 1, __ATOMIC_RELAXED)) < job->tasks;) job->task(job->env, n);
    return 0;
}

static void run(const struct pool *pool, task *task, const void *env, int64_t tasks) {
    struct job job = {task, env, tasks, 0};
    pthread_t others[pool->threads];
    for (int64_t n = 1; n < pool->threads; n++) pthread_create(&others[n], 0, work, &job);
    work(&job);
    for (int64_t n = 1; n < pool->threads; n++) pthread_join(others[n], 0);
}

void call_kernel(int (*entry)(void *const *, const struct pool *), void *const *args, int64_t threads) {
    entry(args, &(struct pool){threads, run});
}

#if defined(__AVX512F__)
#define REGISTER_BYTES 64
#elif defined(__AVX2__)
#define REGISTER_BYTES 32
#else
#define REGISTER_BYTES 16
#endif

/* As wide as a register: gcc keeps a wider vector on the stack, which halves the loop's speed. */
typedef uint64_t unit __attribute__((vector_size(REGISTER_BYTES)));
struct region {
    const unit *start;
    int64_t units_per_task, apart;
};
volatile uint64_t sink;

static void keep(unit value) {
    for (size_t k = 0; k < sizeof value / sizeof sink; k++) sink ^= value[k];
}

static void read_part(const void *env, int64_t n) {
    const struct region *region = env;
    const unit *at = region->start + n * region->units_per_task;
    unit a = {0}, b = {0};
    for (int64_t k = 0; k < region->units_per_task; k += 2) a ^= at[k], b ^= at[k + 1];
    keep(a ^ b);
}

static void read_parts(const void *env, int64_t n) {
    const struct region *region = env;
    const unit *at = region->start + n * region->units_per_task;
    unit a = {0}, b = {0};
    for (int64_t k = 0; k < region->units_per_task; k++) a ^= at[k], b ^= at[k + region->apart];
    keep(a ^ b);
}

/* `bytes` is a multiple of 8192. */
void read_all(const unit *start, int64_t bytes, int64_t threads) {
    run(&(struct pool){threads, run}, read_part, &(struct region){start, bytes / 64 / sizeof(unit), 0}, 64);
}

/* The same bytes as two arrays, read in step. */
void read_halves(const unit *start, int64_t bytes, int64_t threads) {
    const int64_t units = bytes / 2 / sizeof(unit);
    run(&(struct pool){threads, run}, read_parts, &(struct region){start, units / 64, units}, 64);
}
