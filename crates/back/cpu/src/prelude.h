#if defined(__clang__) ? __clang_major__ < 8 : __GNUC__ < 9
#error "this kernel needs gcc 9 or clang 8, or a later one"
#endif

#include <stdint.h>
#include <stdlib.h>

/* The order of operations is part of the result, so the compiler may neither fuse nor regroup. */
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || (defined(__GCC_IEC_559) && !__GCC_IEC_559) || \
    (__FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16)
#error "this kernel needs IEEE 754 arithmetic, which a flag such as -ffast-math has turned off"
#endif
#ifdef __clang__
/* No macro tells of a flag such as -fno-honor-infinities. This undoes it, from clang 11 on. */
#pragma clang diagnostic ignored "-Wunknown-pragmas"
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(precise, on)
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

/* x86 instructions are written {as AT&T has them|as Intel has}, for either setting of -masm.
 * NEON's work on lanes of `bits` bits, and leave their result in `a`. */
#if defined(__aarch64__) && defined(__ARM_NEON)
#define FW_NEON 1
#define FW_NEON_8(n) "%" #n ".16b"
#define FW_NEON_16(n) "%" #n ".8h"
#define FW_NEON_32(n) "%" #n ".4s"
#define FW_NEON_64(n) "%" #n ".2d"
#define FW_NEON_UNARY(op, bits, a) __asm__(op " " FW_NEON_##bits(0) ", " FW_NEON_##bits(1) : "=w"(a) : "w"(a))
#define FW_NEON_BINARY(op, bits, a, b) \
    __asm__(op " " FW_NEON_##bits(0) ", " FW_NEON_##bits(1) ", " FW_NEON_##bits(2) : "=w"(a) : "w"(a), "w"(b))
#else
#define FW_NEON 0
#endif

/* The type of a vector as an operand: clang 8 finds no AVX-512 register for lanes of 8 or 16 bits. */
#define FW_WORDS(a) int32_t __attribute__((vector_size(sizeof a)))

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

#ifdef __cplusplus
#define FW_EXPORT extern "C"
#else
#define FW_EXPORT
#endif
#define FW_INLINE static inline __attribute__((always_inline, unused))
#define FW_APART static __attribute__((noinline))
#ifdef __clang__
#define FW_UNROLL _Pragma("unroll")
#define FW_ROLLED _Pragma("nounroll")
#define FW_HUGE
#define FW_AS_WRITTEN
#define FW_UNROLL_SOME _Pragma("unroll 4")
#define FW_UNROLL_EIGHT _Pragma("unroll 8")
#else
#define FW_UNROLL _Pragma("GCC unroll 64")
#define FW_ROLLED _Pragma("GCC unroll 1")
#define FW_HUGE __attribute__((optimize("O1", "fp-contract=off")))
/* Where gcc 12 vectorises a sum that passes over some steps, it adds +0 for them, which loses a -0. */
#define FW_AS_WRITTEN __asm__ volatile("")
#define FW_UNROLL_SOME _Pragma("GCC unroll 4")
#define FW_UNROLL_EIGHT _Pragma("GCC unroll 8")
#endif

/* `run` calls task(env, n) for each n below `tasks`, and returns when all are done. */
struct pool {
    int64_t threads;
    void (*run)(const struct pool *, void (*task)(const void *env, int64_t n), const void *env, int64_t tasks);
};
