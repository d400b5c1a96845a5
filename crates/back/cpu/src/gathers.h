//: pack vector
/* Where lanes are set one by one, gcc may join them in memory, and the load then waits for all those stores. */
FW_INLINE $V $NAME(const $T *a) {
#if $LANES == 4
    return ($V){a[0], a[1], a[2], a[3]};
#elif $LANES == 8
    return ($V){a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]};
#elif $LANES == 16
    return ($V){a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]};
#else
    return @load(a);
#endif
}
//: gather vector
FW_INLINE $V $NAME(const $T *from, $X index) {
#if $BITS == 32 && $SIZE >= 32
    return ($V)@Xwords(from, index, 0);
#else
    $T r[$LANES];
    FW_UNROLL for (int k = 0; k < $LANES; k++) r[k] = from[index[k]];
    return @pack(r);
#endif
}
//: words vector
FW_INLINE $V $NAME(const void *from, $V index, int in_bytes) { /* four bytes at each index */
#if $SIZE == 64
#define FW_GATHER(scale) __builtin_ia32_gathersiv16si(($V){0}, (const int *)from, index, -1, scale)
#elif $SIZE == 32 && defined(__clang__)
#define FW_GATHER(scale) __builtin_ia32_gatherd_d256(($V){0}, (const int *)from, index, ~($V){0}, scale)
#elif $SIZE == 32
#define FW_GATHER(scale) __builtin_ia32_gathersiv8si(($V){0}, (const int *)from, index, ~($V){0}, scale)
#endif
#ifdef FW_GATHER
    return in_bytes ? FW_GATHER(1) : FW_GATHER(4);
#undef FW_GATHER
#else
    $V r = {0};
    FW_UNROLL for (int k = 0; k < $LANES; k++) r[k] = in_bytes ? ((const uint8_t *)from)[index[k]] : ((const $T *)from)[index[k]];
    return r;
#endif
}
//: loadnear vector
FW_INLINE $V $NAME(const $T *from, $X index) {
    const $X offset = @Xsub(index, @Xsplat(index[0]));
#if $BITS == 32 && $SIZE >= 32
    /* All that lies between the first lane's element and the last's is in range. */
    const int32_t last = offset[$LANES - 1];
    if (__builtin_expect((uint32_t)last < $LANES && !@Xany(($X)(($U)offset > (uint32_t)last)), 1)) {
#if $SIZE == 64
        $X run = __builtin_ia32_loaddqusi512_mask((const int *)(from + index[0]), ($X){0}, (2 << last) - 1);
#else
        $X run = __builtin_ia32_maskloadd256((const $X *)(from + index[0]), ($X)(@Xiota() <= last));
#endif
        __asm__("vpermd {%0, %1, %0|%0, %1, %0}" : "+v"(run) : "v"(offset));
        return ($V)run;
    }
#else
    if (!@Xany(($X)(offset != @Xiota()))) return @load(from + index[0]);
#endif
    return @gather(from, index);
}
//: storenear vector
FW_INLINE void $NAME($T *to, $X index, $V a) {
    if (!@Xany(($X)(@Xsub(index, @Xiota()) != index[0]))) @store(to + index[0], a);
    else for (int k = 0; k < $LANES; k++) to[index[k]] = a[k];
}
//: lookup vector
FW_INLINE $V $NAME(const $T *table, $X index, int pairs) { /* in 1, 2, 4 or 8 times 32 elements */
#if $SIZE == 64
    $V found[8];
    FW_UNROLL for (int k = 0; k < pairs; k++) {
        found[k] = @load(table + 32 * k);
        __asm__("vpermt2d {%2, %1, %0|%0, %1, %2}" : "+v"(found[k]) : "v"(index), "v"(@load(table + 32 * k + 16)));
    }
    FW_UNROLL for (int bit = 0; bit < 3; bit++) {
        const $X odd = index << (26 - bit) >> 31;
        FW_UNROLL for (int k = 0; k < pairs >> (bit + 1); k++) found[k] = @choose(odd, found[2 * k + 1], found[2 * k]);
    }
    return found[0];
#else
    (void)pairs;
    return @gather(table, index);
#endif
}
//: lookupbyte vector
FW_INLINE $V $NAME(const uint8_t *table, $V index, int is_short) { /* a short table has 256 bytes */
#if $SIZE == 64 && defined(__AVX512VBMI__)
    if (is_short) return @translate(table, index) & 255;
#endif
    (void)is_short;
    return @words(table, index, 1) & 255;
}
//: trade vector
FW_INLINE void $NAME($V *a, $V *b, int bit) { /* the lanes of a that have the bit, for those of b that lack it */
    $I low = {0}, high = {0};
    FW_UNROLL for (int k = 0; k < $LANES; k++) low[k] = k & bit ? $LANES + k - bit : k, high[k] = low[k] + bit;
#ifdef __clang__
    const $V first = @choose(low >= $LANES, @flip(*b, bit), *a), second = @choose(low >= $LANES, *b, @flip(*a, bit));
#else
    const $V first = __builtin_shuffle(*a, *b, low), second = __builtin_shuffle(*a, *b, high);
#endif
    *a = first, *b = second;
}
//: transpose vector
FW_INLINE void $NAME($V *square) {
    FW_UNROLL for (int level = __builtin_ctz($LANES) - 1; level >= 0; level--) {
        FW_UNROLL for (int k = 0; k < $LANES; k++) if (!(k >> level & 1)) @trade(square + k, square + k + (1 << level), 1 << level);
    }
}
//: loadsquare vector
FW_INLINE void $NAME(const $T *from, const int64_t *starts, $V *square) {
#if $SIZE == 4 && $LANES == 4 /* bytes beside doubles: the whole square is one short vector */
    typedef uint32_t words __attribute__((vector_size(16)));
    typedef uint8_t bytes __attribute__((vector_size(16)));
    uint32_t row[4];
    FW_UNROLL for (int k = 0; k < 4; k++) __builtin_memcpy(row + k, from + starts[k], 4);
    const bytes all = (bytes)(words){row[0], row[1], row[2], row[3]};
    const words turned = (words)(bytes){all[0], all[4], all[8], all[12], all[1], all[5], all[9], all[13],
                                        all[2], all[6], all[10], all[14], all[3], all[7], all[11], all[15]};
    FW_UNROLL for (int k = 0; k < 4; k++) square[k] = ($V)turned[k];
#else
    FW_UNROLL for (int k = 0; k < $LANES; k++) square[k] = @load(from + starts[k]);
    @transpose(square);
#endif
}
//: fetchrows vector
/* A processor sees no pattern in several short rows at once. For each square of them, this fetches as much of what follows. */
FW_INLINE void $NAME(const $T *from, const int64_t *starts, int64_t taken) {
    const uint64_t row = starts[1] - starts[0];
    if (row >= 512) return;
    const uint64_t rows = row * $LANES * sizeof *from, ahead = rows < 4096 ? 4096 : rows;
    const uintptr_t first = (uintptr_t)(from + starts[0]) + ahead + taken * ($LANES - 1) * sizeof *from;
    FW_UNROLL for (unsigned k = 0; k < $LANES * $LANES * sizeof *from; k += 64) __builtin_prefetch((const void *)(first + k));
}
//: storesquare vector
FW_INLINE void $NAME($T *to, const int64_t *starts, $V *square) {
    @transpose(square);
    FW_UNROLL for (int k = 0; k < $LANES; k++) @store(to + starts[k], square[k]);
}
//: translate vector
FW_INLINE $V $NAME(const uint8_t *table, $V word) { /* each byte, by a table of 256 */
#if $SIZE == 64 && defined(__AVX512VBMI__)
    typedef $V unaligned __attribute__((aligned(1), may_alias));
    $V part[4];
    FW_UNROLL for (int k = 0; k < 4; k++) part[k] = *(const unaligned *)(table + 64 * k);
    __asm__("vpermt2b {%2, %1, %0|%0, %1, %2}" : "+v"(part[0]) : "v"(word), "v"(part[1]));
    __asm__("vpermt2b {%2, %1, %0|%0, %1, %2}" : "+v"(part[2]) : "v"(word), "v"(part[3]));
    return @choose(($I)(($B)word < 128), part[0], part[2]);
#elif $SIZE >= 32
    $V found[8] = {{0}}, part;
    FW_UNROLL for (int k = 0; k < 16; k++) { /* a shuffle gives 0 where the top bit is set */
#if $SIZE == 64
        __asm__("vbroadcasti32x4 {%1, %0|%0, %1}" : "=v"(part) : "m"(*(const uint8_t (*)[16])(table + 16 * k)));
#else
        __asm__("vbroadcasti128 {%1, %0|%0, %1}" : "=x"(part) : "m"(*(const uint8_t (*)[16])(table + 16 * k)));
#endif
        __asm__("vpshufb {%1, %0, %0|%0, %0, %1}" : "+v"(part) : "v"(k < 8 ? word : ($V)(($B)word ^ 128)));
        found[k % 8] |= part;
    }
    FW_UNROLL for (int bit = 0; bit < 3; bit++) {
        const $U odd = ($U)word << (3 - bit); /* in the top bit of each byte */
        FW_UNROLL for (int k = 0; k < 4 >> bit; k++) {
#if $SIZE == 64
            found[k] = @choose(($I)(($B)odd < 128), found[2 * k], found[2 * k + 1]);
#else
            __asm__("vpblendvb {%3, %2, %1, %0|%0, %1, %2, %3}" : "=x"(found[k]) : "x"(found[2 * k]), "x"(found[2 * k + 1]), "x"(odd));
#endif
        }
    }
    return found[0];
#else
    uint8_t bytes[sizeof word];
    __builtin_memcpy(bytes, &word, sizeof word);
    FW_UNROLL for (int k = 0; k < (int)sizeof word; k++) bytes[k] = table[bytes[k]];
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
#endif
}
//: loadspaced vector
FW_INLINE $V $NAME(const $T *from, int64_t stride) {
#if $BITS >= 32 && $LANES >= 4
    const int64_t gap = stride < 0 ? -stride : stride;
    if (__builtin_constant_p(stride) && gap >= 2 && gap <= 4 && 2 * gap <= $LANES && ($LANES - 1) % gap)
        return @loadclose(stride < 0 ? from + ($LANES - 1) * stride : from, (int)gap, stride < 0);
#endif
#if defined(__AVX2__) && __GNUC__ >= 12 && $LANES >= 8
    if (__builtin_constant_p(stride) && stride >= 2 && stride <= 4) return @loadpicked(from, (int)stride);
#endif
    $T r[$LANES];
    FW_UNROLL for (int k = 0; k < $LANES; k++) r[k] = from[k * stride];
    return @pack(r);
}
//: loadpicked vector
#if __GNUC__ >= 12
/* From the same vectors as `loadclose`, at any gap, with a shuffle for each. */
FW_INLINE $V $NAME(const $T *from, int gap) {
    const int apart = $LANES - 1;
    $V all = @load(from);
    FW_UNROLL for (int n = 1; n < 4; n++) {
        if (n >= gap) continue;
        $I order = {0};
        FW_UNROLL for (int k = 0; k < $LANES; k++) {
            const int place = k * gap - n * apart;
            order[k] = place > apart ? k : place >= 0 ? $LANES + place : n == 1 ? k * gap : k;
        }
        all = __builtin_shuffle(all, @load(from + n * apart), order);
    }
    return all;
}
#endif
//: loadclose vector
/* Vectors that overlap by one lane cover just the first element to the last. As `gap` has no factor in common
 * with the distance between them, no two of the elements have the same lane. */
FW_INLINE $V $NAME(const $T *from, int gap, int is_reversed) {
    const int apart = $LANES - 1;
    $V all = @load(from);
    $I order = {0};
    FW_UNROLL for (int k = 0; k < $LANES; k++) order[is_reversed ? apart - k : k] = k == apart ? apart : k * gap % apart;
    FW_UNROLL for (int n = 1; n < 4; n++) {
        if (n >= gap) continue;
        const $V part = @load(from + n * apart);
        $I blend = {0};
        FW_UNROLL for (int k = 0; k < $LANES; k++) blend[k] = (n * apart + k) % gap ? k : $LANES + k;
#ifdef __clang__
        FW_UNROLL for (int k = 0; k < $LANES; k++) all[k] = blend[k] == k ? all[k] : part[k];
#else
        all = __builtin_shuffle(all, part, blend);
#endif
    }
#ifdef __clang__
    return __builtin_shufflevector(all, order);
#else
    return __builtin_shuffle(all, order);
#endif
}
