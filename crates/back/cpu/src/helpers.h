/* Templates of the small functions that emitted C calls. helpers.rs says how they are read. */

//: add
FW_INLINE $V $NAME($V a, $V b) { return ($V)(($U)a + ($U)b); }
//: addnow vector
FW_INLINE $V $NAME($V a, $V b) { /* gcc would put off a long sum until all its terms had been spilled */
    a += b;
#if defined(__AVX2__) && !defined(__clang__) && $SIZE >= 16
    __asm__("" : "+v"(a));
#endif
    return a;
}
//: sub
FW_INLINE $V $NAME($V a, $V b) { return ($V)(($U)a - ($U)b); }
//: mul scalar
FW_INLINE $V $NAME($V a, $V b) { return ($V)(($W)a * ($W)b); }
//: hidden scalar
FW_INLINE $V $NAME($V a) {
    __asm__("" : "+r"(a));
    return a;
}
//: mul vector
FW_INLINE $V $NAME($V a, $V b) { return ($V)(($U)a * ($U)b); }
//: neg
FW_INLINE $V $NAME($V a) { return ($V)-($U)a; }
//: shl scalar
FW_INLINE $V $NAME($V a, $V b) { return ($V)(($W)a << (b & ($BITS - 1))); }
//: shl vector
FW_INLINE $V $NAME($V a, $V b) { return ($V)(($U)a << (($U)b & ($BITS - 1))); }
//: shr vector signed
FW_INLINE $V $NAME($V a, $V b) {
#if $BITS == 64 && defined(__SSE2__) && FW_BYTES < 64 /* no such instruction, and gcc's shuffles are slower */
    const $U count = ($U)b & 63, bias = ($U)@splat(INT64_MIN);
    return ($V)(((($U)a ^ bias) >> count) - (bias >> count));
#else
    return a >> (b & ($BITS - 1));
#endif
}
//: shr
FW_INLINE $V $NAME($V a, $V b) { return a >> (b & ($BITS - 1)); }
//: div scalar signed
FW_INLINE $V $NAME($V a, $V b) { return b == 0 ? a : b == -1 ? @neg(a) : a / b; }
//: div scalar
FW_INLINE $V $NAME($V a, $V b) { return b == 0 ? a : a / b; }
//: rem scalar signed
FW_INLINE $V $NAME($V a, $V b) { return b == 0 || b == -1 ? 0 : a % b; }
//: rem scalar
FW_INLINE $V $NAME($V a, $V b) { return b == 0 ? 0 : a % b; }
//: div vector signed
FW_INLINE $V $NAME($V a, $V b) { return @choose(($I)(b == -1), @neg(a), a / @choose(($I)((b == 0) | (b == -1)), @splat(1), b)); }
//: div vector
FW_INLINE $V $NAME($V a, $V b) { return a / @choose(($I)(b == 0), @splat(1), b); }
//: rem vector signed
FW_INLINE $V $NAME($V a, $V b) { return a % @choose(($I)((b == 0) | (b == -1)), @splat(1), b); }
//: rem vector
FW_INLINE $V $NAME($V a, $V b) { return a % @choose(($I)(b == 0), @splat(1), b); }
//: divsmall vector
FW_INLINE $V $NAME($V a, $V b) {
    typedef float real __attribute__((vector_size(sizeof a)));
    b = @choose(($I)(b == 0), @splat(1), b);
    return __builtin_convertvector(__builtin_convertvector(a, real) / __builtin_convertvector(b, real), $V);
}
//: inreals vector
FW_INLINE $V $NAME($V a, $V b) {
    typedef double real __attribute__((vector_size(2 * sizeof a)));
    b = @choose(($I)(b == 0), @splat(1), b);
    return __builtin_convertvector(__builtin_convertvector(a, real) / __builtin_convertvector(b, real), $V);
}
//: divlarge vector signed
FW_INLINE $V $NAME($V a, $V b) { return @inreals(@choose(($I)(b == -1), @neg(a), a), b & ~($V)(b == -1)); }
//: divlarge vector
FW_INLINE $V $NAME($V a, $V b) { return @inreals(a, b); }
//: remainder vector
FW_INLINE $V $NAME($V a, $V b, $V quotient) { return @sub(a, @mul(quotient, b)) & ($V)(b != 0); }
//: abs scalar float
FW_INLINE $V $NAME($V a) { return __builtin_fabs$F(a); }
//: abs scalar
FW_INLINE $V $NAME($V a) { return a < 0 ? @neg(a) : a; }
//: abs vector float
FW_INLINE $V $NAME($V a) { return ($V)(($I)a & INT$BITS_MAX); }
//: abs vector
FW_INLINE $V $NAME($V a) { return @greater(a, @neg(a)); }
//: greater scalar
FW_INLINE $V $NAME($V a, $V b) { return a > b ? a : b; }
//: lesser scalar
FW_INLINE $V $NAME($V a, $V b) { return a < b ? a : b; }
//: greater vector float
FW_INLINE $V $NAME($V a, $V b) { /* a > b ? a : b */
#if defined(__AVX2__) && $SIZE >= 16
    $V r;
    __asm__("vmax$P {%2, %1, %0|%0, %1, %2}" : "=v"(r) : "v"(a), "v"(b));
    return r;
#else
    return @choose(($I)(a > b), a, b);
#endif
}
//: lesser vector float
FW_INLINE $V $NAME($V a, $V b) { /* a < b ? a : b */
#if defined(__AVX2__) && $SIZE >= 16
    $V r;
    __asm__("vmin$P {%2, %1, %0|%0, %1, %2}" : "=v"(r) : "v"(a), "v"(b));
    return r;
#else
    return @choose(($I)(a < b), a, b);
#endif
}
//: greater vector
FW_INLINE $V $NAME($V a, $V b) {
#if defined(__AVX2__) && !defined(__clang__) && $SIZE >= 16 && ($BITS < 64 || FW_BYTES == 64)
    $V r;
    __asm__("vpmax$Q {%2, %1, %0|%0, %1, %2}" : "=v"(r) : "v"(a), "v"(b));
    return r;
#elif FW_NEON && $SIZE == 16 && $BITS < 64
    if (($T)-1 > 0) FW_NEON_BINARY("umax", $BITS, a, b); else FW_NEON_BINARY("smax", $BITS, a, b);
    return a;
#else
    return @choose(($I)(a > b), a, b);
#endif
}
//: lesser vector
FW_INLINE $V $NAME($V a, $V b) {
#if defined(__AVX2__) && !defined(__clang__) && $SIZE >= 16 && ($BITS < 64 || FW_BYTES == 64)
    $V r;
    __asm__("vpmin$Q {%2, %1, %0|%0, %1, %2}" : "=v"(r) : "v"(a), "v"(b));
    return r;
#elif FW_NEON && $SIZE == 16 && $BITS < 64
    if (($T)-1 > 0) FW_NEON_BINARY("umin", $BITS, a, b); else FW_NEON_BINARY("smin", $BITS, a, b);
    return a;
#else
    return @choose(($I)(a < b), a, b);
#endif
}
//: max scalar float
FW_INLINE $V $NAME($V a, $V b) {
    if (__builtin_expect(__builtin_islessgreater(a, b), 1)) return a > b ? a : b;
    return a != a ? b : b != b ? a : __builtin_signbit(a) ? b : a;
}
//: min scalar float
FW_INLINE $V $NAME($V a, $V b) {
    if (__builtin_expect(__builtin_islessgreater(a, b), 1)) return a < b ? a : b;
    return a != a ? b : b != b ? a : __builtin_signbit(a) ? a : b;
}
//: quiet vector
FW_INLINE $V $NAME($V a) { /* NEON passes over a quiet NaN, but not over a signalling one */
#if FW_NEON && $SIZE == 16
    FW_NEON_BINARY("fmax", $BITS, a, a);
#endif
    return a;
}
//: baremax vector
FW_INLINE $V $NAME($V offered, $V held) { /* held is no NaN, and either of two zeros will do */
#if FW_NEON && $SIZE == 16
    FW_NEON_BINARY("fmaxnm", $BITS, held, @quiet(offered));
    return held;
#else
    return @greater(offered, held);
#endif
}
//: baremin vector
FW_INLINE $V $NAME($V offered, $V held) { /* held is no NaN, and either of two zeros will do */
#if FW_NEON && $SIZE == 16
    FW_NEON_BINARY("fminnm", $BITS, held, @quiet(offered));
    return held;
#else
    return @lesser(offered, held);
#endif
}
//: max vector float
FW_INLINE $V $NAME($V a, $V b) {
#if FW_NEON && $SIZE == 16
    a = @quiet(a);
    FW_NEON_BINARY("fmaxnm", $BITS, a, @quiet(b));
    return a;
#else
    const $V m = @greater(a, b); /* b on a tie or a NaN */
    return @choose(($I)(b != b), a, ($V)(($I)m & (($I)a | ($I)(a != b))));
#endif
}
//: min vector float
FW_INLINE $V $NAME($V a, $V b) {
#if FW_NEON && $SIZE == 16
    a = @quiet(a);
    FW_NEON_BINARY("fminnm", $BITS, a, @quiet(b));
    return a;
#else
    const $V m = @lesser(a, b); /* b on a tie or a NaN */
    return @choose(($I)(b != b), a, ($V)(($I)m | (($I)a & ($I)(a == b))));
#endif
}
//: max
FW_INLINE $V $NAME($V a, $V b) { return @greater(a, b); }
//: min
FW_INLINE $V $NAME($V a, $V b) { return @lesser(a, b); }
//: maximum scalar
FW_INLINE $V $NAME($V a, $V b) { return a != a ? a : b != b ? b : @max(a, b); }
//: minimum scalar
FW_INLINE $V $NAME($V a, $V b) { return a != a ? a : b != b ? b : @min(a, b); }
//: maximum vector
FW_INLINE $V $NAME($V a, $V b) {
#if FW_NEON && $SIZE == 16
    FW_NEON_BINARY("fmax", $BITS, a, b);
    return a;
#else
    const $I p = ($I)@greater(a, b), q = ($I)@greater(b, a); /* they differ for two zeros, or a NaN */
    return ($V)((p | q) ^ ((p ^ q) & INT$BITS_MIN));
#endif
}
//: minimum vector
FW_INLINE $V $NAME($V a, $V b) {
#if FW_NEON && $SIZE == 16
    FW_NEON_BINARY("fmin", $BITS, a, b);
    return a;
#else
    return ($V)(($I)@lesser(a, b) | ($I)@lesser(b, a)); /* -0 and a NaN both survive the or */
#endif
}
//: maxbytes scalar
FW_INLINE $V $NAME($V a, $V b) {
    $V r = 0;
    FW_UNROLL for (int k = 0; k < 32; k += 8) r |= @greater(a & 255u << k, b & 255u << k);
    return r;
}
//: minbytes scalar
FW_INLINE $V $NAME($V a, $V b) {
    $V r = 0;
    FW_UNROLL for (int k = 0; k < 32; k += 8) r |= @lesser(a & 255u << k, b & 255u << k);
    return r;
}
//: maxbytes vector
FW_INLINE $V $NAME($V a, $V b) {
#if defined(__AVX2__) && $SIZE >= 16
    $V r;
    __asm__("vpmaxub {%2, %1, %0|%0, %1, %2}" : "=v"(r) : "v"(a), "v"(b));
    return r;
#elif FW_NEON && $SIZE == 16
    FW_NEON_BINARY("umax", 8, a, b);
    return a;
#else
    return @choose(($I)(($B)a > ($B)b), a, b);
#endif
}
//: minbytes vector
FW_INLINE $V $NAME($V a, $V b) {
#if defined(__AVX2__) && $SIZE >= 16
    $V r;
    __asm__("vpminub {%2, %1, %0|%0, %1, %2}" : "=v"(r) : "v"(a), "v"(b));
    return r;
#elif FW_NEON && $SIZE == 16
    FW_NEON_BINARY("umin", 8, a, b);
    return a;
#else
    return @choose(($I)(($B)a < ($B)b), a, b);
#endif
}
//: sqrt scalar
FW_INLINE $V $NAME($V a) { return __builtin_sqrt$F(a); }
//: floor scalar
FW_INLINE $V $NAME($V a) { return __builtin_floor$F(a); }
//: ceil scalar
FW_INLINE $V $NAME($V a) { return __builtin_ceil$F(a); }
//: trunc scalar
FW_INLINE $V $NAME($V a) { return __builtin_trunc$F(a); }
//: round scalar
FW_INLINE $V $NAME($V a) { return __builtin_rint$F(a); }
//: sqrt vector
FW_INLINE $V $NAME($V a) {
#if defined(__AVX2__) && $SIZE >= 16
    __asm__("vsqrt$P %0, %0" : "+v"(a));
#elif FW_NEON && $SIZE == 16
    FW_NEON_UNARY("fsqrt", $BITS, a);
#else
    for (int k = 0; k < $LANES; k++) a[k] = __builtin_sqrt$F(a[k]);
#endif
    return a;
}
//: signed vector
FW_INLINE $V $NAME($V size, $V sign) { return ($V)((($I)size & INT$BITS_MAX) | (($I)sign & INT$BITS_MIN)); }
//: whole vector
FW_INLINE $V $NAME($V a, int mode) { /* to the nearest, down, up, or towards zero */
#if defined(__AVX2__) && $SIZE >= 16
#if FW_BYTES == 64
#define FW_ROUND(n) if (mode == n) __asm__("vrndscale$P {%1, %0, %0|%0, %0, %1}" : "+v"(a) : "i"(8 + n));
#else
#define FW_ROUND(n) if (mode == n) __asm__("vround$P {%1, %0, %0|%0, %0, %1}" : "+x"(a) : "i"(8 + n));
#endif
    FW_ROUND(0) FW_ROUND(1) FW_ROUND(2) FW_ROUND(3)
#undef FW_ROUND
    return a;
#elif FW_NEON && $SIZE == 16
    if (mode == 0) FW_NEON_UNARY("frintn", $BITS, a);
    if (mode == 1) FW_NEON_UNARY("frintm", $BITS, a);
    if (mode == 2) FW_NEON_UNARY("frintp", $BITS, a);
    if (mode == 3) FW_NEON_UNARY("frintz", $BITS, a);
    return a;
#else
    const $V x = mode == 3 ? @abs(a) : mode == 2 ? -a : a;
    const $V near = @choose(($I)(@abs(x) < $WHOLE), @signed(@abs(x) + $WHOLE - $WHOLE, x), x);
    return @signed(mode ? @choose(($I)(near > x), near - 1, near) : near, a);
#endif
}
//: farangle scalar
FW_APART float $NAME(float a) { /* as the IR's own reduce_angle */
    static const uint32_t turns[] = {0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410};
    const uint32_t bits = (uint32_t)@tobits(a), from = (bits >> 23 & 255) - 118, *word = turns + from / 32;
    if (from == 137) return a;
    const uint64_t window = ((uint64_t)word[0] << 32 | word[1]) << from % 32 | (uint64_t)word[2] >> (32 - from % 32);
    const int32_t turn = (int32_t)(((bits & 0x7fffff) | 0x800000) * window >> 32);
    const float coarse = (float)(turn >> 20), fine = (float)(turn & 0xfffff);
    const float angle = coarse * (3217.0f / 2097152) + (coarse * -4.350054e-9f + fine * 1.4629181e-9f);
    return a < 0 ? -angle : angle;
}
//: reduceangle scalar
FW_INLINE float $NAME(float a) { return __builtin_expect(__builtin_fabsf(a) > 1e6f, 0) ? @farangle(a) : a; }
//: reduceangle vector
FW_INLINE $V $NAME($V a) {
    if (__builtin_expect(@Xany(@abs(a) > 1e6f), 0))
        for (int k = 0; k < $LANES; k++) a[k] = @Sreduceangle(a[k]);
    return a;
}
//: round vector
FW_INLINE $V $NAME($V a) { return @whole(a, 0); }
//: floor vector
FW_INLINE $V $NAME($V a) { return @whole(a, 1); }
//: ceil vector
FW_INLINE $V $NAME($V a) { return @whole(a, 2); }
//: trunc vector
FW_INLINE $V $NAME($V a) { return @whole(a, 3); }
//: widen vector
FW_INLINE $X $NAME($V a) { /* gcc takes several shuffles for this one instruction */
#if defined(__AVX2__) && !defined(__clang__) && __GNUC__ >= 10 && $LANES >= 8
    $X r;
#define FW_WIDEN(how) __asm__("vpmov" how "d {%1, %0|%0, %1}" : "=v"(r) : "vm"(a))
#if $BITS == 8
    if (($T)-1 > 0) FW_WIDEN("zxb"); else FW_WIDEN("sxb");
#else
    if (($T)-1 > 0) FW_WIDEN("zxw"); else FW_WIDEN("sxw");
#endif
#undef FW_WIDEN
    return r;
#elif defined(__AVX2__) && !defined(__clang__) && $LANES == 4 && $BITS == 8
    $X r = {(int32_t)a};
    if (($T)-1 > 0) __asm__("vpmovzxbd %0, %0" : "+v"(r));
    else __asm__("vpmovsxbd %0, %0" : "+v"(r));
    return r;
#elif $BITS == 8
    typedef int16_t halves __attribute__((vector_size(2 * sizeof a)));
    return __builtin_convertvector(__builtin_convertvector(a, halves), $X);
#else
    return __builtin_convertvector(a, $X);
#endif
}
//: stretch vector
typedef uint16_t $NAME_words __attribute__((vector_size(2 * $SIZE)));
FW_INLINE $NAME_words $NAME($V a) { /* from 8 bits to 16; gcc would convert each half apart */
    $NAME_words r = __builtin_convertvector(a, $NAME_words);
#if defined(__AVX2__) && !defined(__clang__) && __GNUC__ >= 10 && $SIZE >= 16
    __asm__("vpmovzxbw {%1, %0|%0, %1}" : "=v"(r) : "vm"(a));
#endif
    return r;
}
//: extend vector
FW_INLINE $V $NAME($X a, int is_signed) { /* from 32 bits to 64; gcc would convert each half apart */
    $V r = __builtin_convertvector(a, $V);
#if defined(__AVX2__) && !defined(__clang__)
    if (is_signed) __asm__("vpmovsxdq {%1, %0|%0, %1}" : "=v"(r) : "vm"(a));
    else __asm__("vpmovzxdq {%1, %0|%0, %1}" : "=v"(r) : "vm"(a));
    return r;
#else
    return is_signed ? r : r & 0xffffffff;
#endif
}
//: fromlong vector
FW_INLINE $V $NAME($I a) {
#if defined(__SSE2__) && FW_BYTES < 64 /* no such instruction: each half is exact, and their sum rounds once */
    const $V high = ($V)((($U)a >> 32) ^ 0x4530000080000000), low = ($V)((a & 0xffffffff) | 0x4330000000000000);
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#else
    return __builtin_convertvector(a, $V);
#endif
}
//: truncate vector
FW_INLINE $I $NAME($V a) { /* to signed integers of the same size: it saturates, and a NaN gives 0 */
    const $V limit = @splat(($T)(1ull << ($BITS - 1)));
    const $I greatest = ($I){0} + INT$BITS_MAX;
#if FW_BYTES == 64 && $SIZE >= 16 /* below the range, the instruction gives the least integer */
    uint64_t is_number, is_above;
    $I r;
    __asm__("vcmpord$P {%1, %1, %0|%0, %1, %1}" : "=Yk"(is_number) : "v"(a));
    __asm__("vcmple$P {%1, %2, %0|%0, %2, %1}" : "=Yk"(is_above) : "v"(a), "v"(limit));
#if $BITS == 32
    __asm__("vcvttps2dq {%1, %0%{%2%}%{z%}|%0%{%2%}%{z%}, %1}" : "=v"(r) : "v"(a), "Yk"(is_number));
#else
    __asm__("vcvttpd2qq {%1, %0%{%2%}%{z%}|%0%{%2%}%{z%}, %1}" : "=v"(r) : "v"(a), "Yk"(is_number));
#endif
    __asm__("vmovdqa$BITS {%1, %0%{%2%}|%0%{%2%}, %1}" : "+v"(r) : "v"(greatest), "Yk"(is_above));
    return r;
#else /* C leaves the conversion undefined outside the range, so those lanes convert zero */
    const $V inside = ($V)(($I)@greater(a, -limit) & ($I)(a < limit));
    return __builtin_convertvector(inside, $I) | (($I)(a >= limit) & greatest);
#endif
}
//: byte vector
FW_INLINE $V $NAME($V a, int n) {
#if defined(__AVX2__) && $SIZE >= 16
    const $V from = (($V)@iota() & 3) * 4 + (0x80808000u + n);
    $V r;
    __asm__("vpshufb {%2, %1, %0|%0, %1, %2}" : "=v"(r) : "v"(a), "v"(from));
    return r;
#else
    return a >> 8 * n & 255;
#endif
}
//: fused vector
FW_INLINE $V $NAME($V a, $V b, $V sum) {
#if defined(__AVX2__) && defined(__FMA__) && $SIZE >= 16
    __asm__("vfmadd231$P {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return a * b + sum;
#endif
}
//: choose vector
FW_INLINE $V $NAME($I mask, $V a, $V b) {
#if $BITS == 64 && defined(__SSE2__) && !defined(__SSE4_2__)
    __asm__("" : "+x"(mask)); /* gcc 12 crashes if it sees a choice between masks that SSE2 cannot compare */
#endif
    return ($V)((mask & ($I)a) | (~mask & ($I)b));
}
//: splat vector
FW_INLINE $V $NAME($T a) { return a - ($V){0}; }
//: iota vector
FW_INLINE $I $NAME(void) {
    $I r = {0};
    FW_UNROLL for (int k = 0; k < $LANES; k++) r[k] = k;
    return r;
}
//: shuffle vector
FW_INLINE $V $NAME($V a, $I from) {
#ifdef __clang__
    return __builtin_shufflevector(a, from);
#else
    return __builtin_shuffle(a, from);
#endif
}
//: flip vector
FW_INLINE $V $NAME($V a, int bits) { /* lane k takes lane k ^ bits */
    $I from = {0};
    FW_UNROLL for (int k = 0; k < $LANES; k++) from[k] = k ^ bits;
    return @shuffle(a, from);
}
//: halves vector
FW_INLINE $V $NAME($V a) { /* all lanes of each half take its last */
    $I from = {0};
    FW_UNROLL for (int k = 0; k < $LANES; k++) from[k] = k | ($LANES - 1) / 2;
    return @shuffle(a, from);
}
//: lower vector
FW_INLINE $V $NAME($V a, $V none, int run) { /* each second run of lanes takes the last lane of the run before it */
    const $I runs = ($I){0} + (int$BITS_t)run, from = (@iota() & -2 * runs) + runs - 1, takes = (@iota() & runs) != 0;
#if defined(__AVX2__) && $SIZE == 32 /* each of these leaves zeros in the other lanes */
    const $I bytes = from * (int$BITS_t)($BITS / 8 * 0x0101010101010101) + (int$BITS_t)0x0706050403020100;
    if (2 * run == $LANES) __asm__("vperm2i128 {%2, %1, %1, %0|%0, %1, %1, %2}" : "=x"(a) : "x"(@halves(a)), "i"(8));
    else __asm__("vpshufb {%2, %1, %0|%0, %1, %2}" : "=x"(a) : "x"(a), "x"(bytes | ~takes));
    return ($V)(($I)a | (~takes & ($I)none));
#else
    return @choose(takes, @shuffle(a, from), none);
#endif
}
//: shift vector
FW_INLINE $V $NAME($V a, $V none) { /* each lane takes the one before it */
    $I from = {0}, takes = {0};
    FW_UNROLL for (int k = 1; k < $LANES; k++) from[k] = k - 1, takes[k] = -1;
    return @choose(takes, @shuffle(a, from), none);
}
//: last vector
FW_INLINE $V $NAME($V a) { /* all lanes take the last */
#if defined(__AVX2__) && $SIZE == 32 /* one permutation of all lanes is slower, on AMD */
    __asm__("vperm2i128 {%2, %1, %1, %0|%0, %1, %1, %2}" : "=x"(a) : "x"(@halves(a)), "i"(17));
    return a;
#else
    return @shuffle(a, ($I){0} + ($LANES - 1));
#endif
}
//: any vector
FW_INLINE int $NAME($V mask) {
#if $SIZE >= 16 && defined(__SSE2__)
    return @marks(mask) != 0;
#else
    FW_UNROLL for (int bits = 1; bits < $LANES; bits *= 2) mask |= @flip(mask, bits);
    return mask[0] != 0;
#endif
}
//: count vector
FW_INLINE int $NAME($V mask) {
#if $SIZE >= 16 && defined(__POPCNT__)
    return (unsigned)__builtin_popcountll(@marks(mask)) / ($BITS / 8);
#else
    FW_UNROLL for (int bits = 1; bits < $LANES; bits *= 2) mask += @flip(mask, bits);
    return -mask[0];
#endif
}
//: load vector integer
FW_INLINE $V $NAME(const $T *from) {
    $V r;
    __builtin_memcpy(&r, from, sizeof r);
#if $BITS == 64 && defined(__AVX2__) && !defined(__clang__) /* gcc would load it again for each use */
    __asm__("" : "+v"(r));
#endif
    return r;
}
//: load vector
FW_INLINE $V $NAME(const $T *from) { /* gcc 9 would take a memcpy through the stack, in halves */
    typedef $V unaligned __attribute__((aligned(sizeof *from), may_alias));
    return *(const unaligned *)from;
}
//: store vector
FW_INLINE void $NAME($T *to, $V a) {
    typedef $V unaligned __attribute__((aligned(sizeof *to), may_alias));
    *(unaligned *)to = a;
}
//: stream vector
FW_INLINE void $NAME($T *to, $V a) { /* to an aligned place, past the cache */
#if FW_STREAMS
    __asm__("vmovntps {%1, %0|%0, %1}" : "=m"(*($V *)to) : "v"((FW_WORDS(a))a));
#else
    @store(to, a);
#endif
}
//: fetch scalar
FW_INLINE void $NAME(const $T *from, int64_t ahead) { __builtin_prefetch((const void *)((uintptr_t)from + ahead * sizeof *from)); }
//: fetchfar scalar
FW_INLINE void $NAME(const $T *from) {
    if (FW_FETCHES_FAR) __builtin_prefetch((const void *)((uintptr_t)from + 2048), 0, 2);
}
//: loadback vector
FW_INLINE $V $NAME(const $T *from) { return @flip(@load(from - ($LANES - 1)), $LANES - 1); }
//: storeback vector
FW_INLINE void $NAME($T *to, $V a) { @store(to - ($LANES - 1), @flip(a, $LANES - 1)); }
//: storespaced vector
FW_INLINE void $NAME($T *to, int64_t stride, $V a) {
    FW_UNROLL for (int k = 0; k < $LANES; k++) to[k * stride] = a[k];
}
//: tobits scalar
FW_INLINE $I $NAME($V a) {
    $I r;
    __builtin_memcpy(&r, &a, sizeof r);
    return r;
}
//: frombits scalar
FW_INLINE $V $NAME($I a) {
    $V r;
    __builtin_memcpy(&r, &a, sizeof r);
    return r;
}
//: saturate scalar signed
FW_INLINE $V $NAME(double a) {
    if (__builtin_expect(__builtin_fabs(a) < (double)$GREATEST, 1)) return ($V)a;
    return a != a ? 0 : a <= (double)$LEAST ? $LEAST : a >= (double)$GREATEST ? $GREATEST : ($V)a;
}
//: saturate scalar
FW_INLINE $V $NAME(double a) { return a != a ? 0 : a <= (double)$LEAST ? $LEAST : a >= (double)$GREATEST ? $GREATEST : ($V)a; }
//: precedes scalar float
FW_INLINE int $NAME($V a, $V b) { return a < b || (a == a && b != b) || (a == b && __builtin_signbit(a) && !__builtin_signbit(b)); }
//: precedes scalar
FW_INLINE int $NAME($V a, $V b) { return a < b; }
//: sort scalar
static void $NAME($V *a, int64_t stride, int64_t count) { /* Shell's */
    for (int64_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (int64_t next = gap; next < count; next++) {
            const $V held = a[next * stride];
            int64_t k = next;
            for (; k >= gap && @precedes(held, a[(k - gap) * stride]); k -= gap) a[k * stride] = a[(k - gap) * stride];
            a[k * stride] = held;
        }
    }
}
//: times scalar
FW_INLINE $V $NAME($V a, $V b) { /* of sizes; -1 if either is negative, or on overflow */
    $V r;
    return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &r) ? -1 : r;
}
//: allocate scalar
#ifdef __linux__
FW_EXPORT int madvise(void *, size_t, int);
#endif
FW_INLINE $V *$NAME(int64_t bytes) { /* aligned for vectors; the block itself is noted just before */
    char *block = bytes < 0 || bytes > PTRDIFF_MAX - 128 ? 0 : (char *)malloc((size_t)bytes + 128);
    if (!block) return 0;
#ifdef __linux__
    /* Asks for huge pages: a fault for each small one costs more than most loops do. */
    if (bytes >= 4 << 20) madvise(block + -(uintptr_t)block % 65536, (size_t)bytes - 65536, 14);
#endif
    char *start = block + 128 - (uintptr_t)block % 64;
    __builtin_memcpy(start - sizeof block, &block, sizeof block);
    return ($V *)start;
}
//: release scalar
FW_INLINE void $NAME($V **held) {
    char *block = 0;
    if (*held) __builtin_memcpy(&block, (char *)*held - sizeof block, sizeof block);
    free(block);
}

//: dotbytes vector
FW_INLINE $V $NAME(const void *a, int a_is_signed, const void *b, int b_is_signed) { /* each lane gets two products; AVX2 only */
    $V r = {0};
#ifdef __AVX2__
    typedef char half __attribute__((vector_size(FW_BYTES / 2), aligned(1), may_alias));
    $V s;
#define FW_WIDEN(how, to, from) __asm__("vpmov" how "xbw {%1, %0|%0, %1}" : "=v"(to) : "m"(*(const half *)from))
    if (a_is_signed) FW_WIDEN("s", r, a); else FW_WIDEN("z", r, a);
    if (b_is_signed) FW_WIDEN("s", s, b); else FW_WIDEN("z", s, b);
#undef FW_WIDEN
    __asm__("vpmaddwd {%1, %0, %0|%0, %0, %1}" : "+v"(r) : "v"(s));
#endif
    return r;
}
