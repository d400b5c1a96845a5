/* Templates for vectors of which only some lanes run: the first `count`, from 1 to all, or those of a `mask`. */

//: leading vector
FW_INLINE $I $NAME(int count) { return (@iota() - (int$BITS_t)count) >> ($BITS - 1); }
//: loadsome vector
FW_INLINE $V $NAME(const $T *from, int count) {
    $V r = {0};
    __builtin_prefetch((const void *)((uintptr_t)from + 1024)); /* a processor foresees no masked load */
#if FW_BYTES == 64 && $SIZE >= 16
    FW_WORDS(r) words;
    __asm__("vmovdqu$BITS {%1, %0%{%2%}%{z%}|%0%{%2%}%{z%}, %1}" : "=v"(words) : "m"(*(const char(*)[sizeof r])from), "Yk"(~0ull >> (64 - count)));
    r = ($V)words;
#elif FW_BYTES == 32 && $SIZE >= 16 && $BITS >= 32
    __asm__("vmaskmovps {%1, %2, %0|%0, %2, %1}" : "=x"(r) : "m"(*(const char(*)[sizeof r])from), "x"(@leading(count)));
#else
    FW_UNROLL for (int k = 0; k < $LANES; k++) r[k] = from[k < count ? k : 0];
#endif
    return r;
}
//: storesome vector
FW_INLINE void $NAME($T *to, $V a, int count) {
#if FW_BYTES == 64 && $SIZE >= 16
    __asm__("vmovdqu$BITS {%1, %0%{%2%}|%0%{%2%}, %1}" : "+m"(*(char(*)[sizeof a])to) : "v"((FW_WORDS(a))a), "Yk"(~0ull >> (64 - count)));
#else
    FW_UNROLL for (int k = 0; k < $LANES; k++) if (k < count) to[k] = a[k];
#endif
}
//: loadwhere vector
FW_INLINE $V $NAME(const $T *from, $I mask) {
    $V r = {0};
#if FW_BYTES == 64 && $SIZE >= 16
    FW_WORDS(r) words;
    uint64_t bits;
    __asm__("vpmov$E2m {%1, %0|%0, %1}" : "=Yk"(bits) : "v"((FW_WORDS(r))mask));
    __asm__("vmovdqu$BITS {%1, %0%{%2%}%{z%}|%0%{%2%}%{z%}, %1}" : "=v"(words) : "m"(*(const char(*)[sizeof r])from), "Yk"(bits));
    r = ($V)words;
#elif FW_BYTES == 32 && $SIZE >= 16 && $BITS >= 32
    __asm__("vmaskmovps {%1, %2, %0|%0, %2, %1}" : "=x"(r) : "m"(*(const char(*)[sizeof r])from), "x"(mask));
#else
    const $T spare = 0;
    FW_UNROLL for (int k = 0; k < $LANES; k++) r[k] = *@either(mask[k], from + k, &spare);
#endif
    return r;
}
//: storewhere vector
FW_INLINE void $NAME($T *to, $V a, $I mask) {
#if FW_BYTES == 64 && $SIZE >= 16
    uint64_t bits;
    __asm__("vpmov$E2m {%1, %0|%0, %1}" : "=Yk"(bits) : "v"((FW_WORDS(a))mask));
    __asm__("vmovdqu$BITS {%1, %0%{%2%}|%0%{%2%}, %1}" : "+m"(*(char(*)[sizeof a])to) : "v"((FW_WORDS(a))a), "Yk"(bits));
#else /* AVX2's masked store is slower than this on some processors */
    $T spare;
    FW_UNROLL for (int k = 0; k < $LANES; k++) *@either(mask[k], to + k, &spare) = a[k];
#endif
}
//: either vector
FW_INLINE $T *$NAME(intptr_t mask, const $T *a, const $T *b) { /* with no branch */
    return ($T *)((uintptr_t)b ^ (((uintptr_t)a ^ (uintptr_t)b) & (uintptr_t)mask));
}
//: loadspacedsome vector
FW_INLINE $V $NAME(const $T *from, int64_t stride, int count) {
    if (count == $LANES) return @loadspaced(from, stride);
    $T r[$LANES];
    FW_UNROLL for (int k = 0; k < $LANES; k++) r[k] = from[k < count ? k * stride : 0];
    return @pack(r);
}
//: storespacedsome vector
FW_INLINE void $NAME($T *to, int64_t stride, $V a, int count) {
    for (int k = 0; k < count; k++) to[k * stride] = a[k];
}
//: marks vector
FW_INLINE uint64_t $NAME($V mask) { /* a bit for each byte */
    typedef char bytes __attribute__((vector_size(sizeof mask)));
#if $SIZE == 64
    return __builtin_ia32_cvtb2mask512((bytes)mask);
#elif $SIZE == 32
    return (uint32_t)__builtin_ia32_pmovmskb256((bytes)mask);
#elif $SIZE == 16 && defined(__SSE2__)
    return (uint32_t)__builtin_ia32_pmovmskb128((bytes)mask);
#else
    uint64_t marks = 0;
    FW_UNROLL for (unsigned k = 0; k < sizeof mask; k++) marks |= (uint64_t)(((bytes)mask)[k] & 1) << k;
    return marks;
#endif
}
