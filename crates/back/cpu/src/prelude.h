#include <stdint.h>
#include <stdlib.h>

/* The order of operations is part of the result, so the compiler may neither fuse nor regroup. */
#ifdef __FAST_MATH__
#error "compile this file without -ffast-math"
#endif
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off")
#endif

/* The size of a vector. It changes the speed and never the result. */
#if defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define FW_BYTES 64
#elif defined(__AVX2__)
#define FW_BYTES 32
#else
#define FW_BYTES 16
#endif

/* Stores that bypass the cache, and the fence that orders them for other threads. */
#ifdef __AVX2__
#define FW_STREAMS 1
#define FW_FENCE __asm__ volatile("sfence" ::: "memory")
#else
#define FW_STREAMS 0
#define FW_FENCE
#endif

/* Processors with AVX-512 can fetch into their second cache alone, which beats their own foresight. */
#define FW_FETCHES_FAR (FW_BYTES == 64)

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"

#define FW_INLINE static inline __attribute__((always_inline, unused))
#define FW_APART static __attribute__((noinline))
#ifdef __clang__
#define FW_UNROLL _Pragma("unroll")
#define FW_HUGE
#define FW_AS_WRITTEN
#define FW_UNROLL_SOME _Pragma("unroll 4")
#else
#define FW_UNROLL _Pragma("GCC unroll 64")
#define FW_HUGE __attribute__((optimize("O1", "fp-contract=off")))
/* Where gcc 12 vectorises a sum that passes over some steps, it adds +0 for them, which loses a -0. */
#define FW_AS_WRITTEN __asm__ volatile("")
#define FW_UNROLL_SOME _Pragma("GCC unroll 4")
#endif

/* `run` calls task(env, n) for each n below `tasks`, and returns when all are done. */
struct pool {
    int64_t threads;
    void (*run)(const struct pool *, void (*task)(const void *env, int64_t n), const void *env, int64_t tasks);
};
