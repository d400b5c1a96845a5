// It is 0, but comes from a uniform, so the driver cannot know.
var<private> fw_zero: u32;

fn fw_runtime(n: u32) -> u32 {
    return n;
}

fn fw_float(bits: u32) -> f32 {
    return bitcast<f32>(bits ^ fw_zero);
}

// Keeps the driver from fusing or regrouping the operation that made x.
fn fw_exact(x: f32) -> f32 {
    return fw_float(bitcast<u32>(x));
}

// Mesa's software driver gives an invocation 65535 loop steps, after which each loop takes one.
fn fw_loops_ran() -> bool {
    var steps = 0u;
    for (; steps < 2u + fw_zero; steps++) {}
    return steps == 2u;
}

fn fw_is_nan(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u;
}

fn fw_are_numbers(a: f32, b: f32) -> bool {
    return !(fw_is_nan(a) | fw_is_nan(b));
}

// Orders numbers, with both zeros alike.
fn fw_rank(x: f32) -> i32 {
    let bits = bitcast<i32>(x);
    return select(bits, -(bits & 0x7fffffff), bits < 0);
}

// Orders numbers, with -0 before +0.
fn fw_order(x: f32) -> i32 {
    let bits = bitcast<i32>(x);
    return bits ^ ((bits >> 31u) & 0x7fffffff);
}

fn fw_equal(a: f32, b: f32) -> bool {
    return (fw_rank(a) == fw_rank(b)) & fw_are_numbers(a, b);
}

fn fw_less(a: f32, b: f32) -> bool {
    return (fw_rank(a) < fw_rank(b)) & fw_are_numbers(a, b);
}

// Whether x is a number on the same side of 0 as the bound with these bits, and further out.
fn fw_beyond(x: f32, bound: u32) -> bool {
    return bitcast<u32>(x) - bound - 1u < 0x7f800000u - (bound & 0x7fffffffu);
}

fn fw_at_most(a: f32, b: f32) -> bool {
    return (fw_rank(a) <= fw_rank(b)) & fw_are_numbers(a, b);
}

// NaNs come last.
fn fw_sorts_before(a: f32, b: f32) -> bool {
    return !fw_is_nan(a) & (fw_is_nan(b) | (fw_order(a) < fw_order(b)));
}

fn fw_min(a: f32, b: f32) -> f32 {
    return select(b, a, fw_sorts_before(a, b));
}

fn fw_max(a: f32, b: f32) -> f32 {
    return select(b, a, !fw_is_nan(a) & (fw_is_nan(b) | (fw_order(b) < fw_order(a))));
}

fn fw_minimum(a: f32, b: f32) -> f32 {
    return select(fw_float(0x7fc00000u), fw_min(a, b), fw_are_numbers(a, b));
}

fn fw_maximum(a: f32, b: f32) -> f32 {
    return select(fw_float(0x7fc00000u), fw_max(a, b), fw_are_numbers(a, b));
}

// `rough`, plus the mending if both are finite and the mending is not zero.
fn fw_mended(rough: f32, mending: f32) -> f32 {
    let size = bitcast<u32>(mending) & 0x7fffffffu;
    return select(rough, fw_exact(rough + mending), size - 1u < 0x7f7fffffu);
}

// WGSL allows a quotient 2.5 ulp of error, and any at all if the divisor exceeds 2^126.
fn fw_quotient(dividend: f32, divisor: f32) -> f32 {
    let scale = select(1.0, 0.25, (bitcast<u32>(divisor) & 0x7fffffffu) > 0x7e800000u);
    let a = fw_exact(dividend * scale);
    let b = fw_exact(divisor * scale);
    let rough = fw_exact(a / b);
    return fw_mended(rough, fw_exact(fw_exact(fma(-rough, b, a)) / b));
}

fn fw_root(x: f32) -> f32 {
    let rough = fw_exact(sqrt(x));
    return fw_mended(rough, fw_exact(fw_exact(fma(-rough, rough, x)) / (rough + rough)));
}

// Vulkan leaves `%` undefined for a negative operand.
fn fw_remainder(a: i32, b: i32) -> i32 {
    return select(a - a / b * b, 0, b == 0);
}

fn fw_unpack(word: u32) -> vec4<u32> {
    return (vec4(word) >> vec4(0u, 8u, 16u, 24u)) & vec4(255u);
}

fn fw_pack(bytes: vec4<u32>) -> u32 {
    return bytes.x | (bytes.y << 8u) | (bytes.z << 16u) | (bytes.w << 24u);
}

fn fw_f32_to_i32(x: f32) -> i32 {
    let bits = bitcast<i32>(x);
    let whole = select(i32(x), (bits >> 31u) ^ 0x7fffffff, (bits & 0x7fffffff) >= 0x4f000000);
    return select(whole, 0, fw_is_nan(x));
}

// The bits of a negative number, and those of NaN, exceed those of infinity.
fn fw_f32_to_u32(x: f32) -> u32 {
    let bits = bitcast<u32>(x);
    return select(select(u32(x), 0xffffffffu, bits >= 0x4f800000u), 0u, bits > 0x7f800000u);
}

fn fw_widen(n: i32) -> vec2<u32> {
    return bitcast<vec2<u32>>(vec2(n, n >> 31u));
}

fn fw_add64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

fn fw_sub64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn fw_mul64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let p = vec2(a.x & 0xffffu, a.x >> 16u);
    let q = vec2(b.x & 0xffffu, b.x >> 16u);
    let middle = p.y * q.x + ((p.x * q.x) >> 16u);
    let carry = (middle >> 16u) + (((middle & 0xffffu) + p.x * q.y) >> 16u);
    return vec2(a.x * b.x, p.y * q.y + carry + a.x * b.y + a.y * b.x);
}

fn fw_less64(a: vec2<u32>, b: vec2<u32>) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn fw_less64_signed(a: vec2<u32>, b: vec2<u32>) -> bool {
    return fw_less64(a ^ vec2(0u, 0x80000000u), b ^ vec2(0u, 0x80000000u));
}

// The number, negated if the top bit of `sign` is set.
fn fw_signed64(a: vec2<u32>, sign: u32) -> vec2<u32> {
    return select(a, fw_sub64(vec2(0u), a), sign >= 0x80000000u);
}

fn fw_abs64(a: vec2<u32>) -> vec2<u32> {
    return fw_signed64(a, a.y);
}

fn fw_steps(start: vec2<u32>, end: vec2<u32>) -> u32 {
    return select(0u, end.x - start.x, fw_less64_signed(start, end));
}

fn fw_shl64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    let high = (a.y << n) | ((a.x >> 1u) >> (31u - n));
    return select(vec2(a.x << n, high), vec2(0u, a.x << n), (count & 32u) != 0u);
}

fn fw_shr64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    let low = (a.x >> n) | ((a.y << 1u) << (31u - n));
    return select(vec2(low, a.y >> n), vec2(a.y >> n, 0u), (count & 32u) != 0u);
}

fn fw_shr64_signed(a: vec2<u32>, count: u32) -> vec2<u32> {
    let sign = vec2(0u - (a.y >> 31u));
    return fw_shr64(a ^ sign, count) ^ sign;
}

// One 16-bit digit of Knuth's long division, and what remains. The divisor has its top bit set and
// exceeds `rest`, so the guess from its upper half is at most 2 too large.
fn fw_divide_digit(rest: u32, next: u32, divisor: u32) -> vec2<u32> {
    let guess = rest / (divisor >> 16u);
    let needed = guess * (divisor & 0xffffu);
    let spare = ((rest - guess * (divisor >> 16u)) << 16u) | next;
    let digit = guess - select(0u, 1u + u32(needed - spare > divisor), needed > spare);
    return vec2(digit, ((rest << 16u) | next) - digit * divisor);
}

// The divisor must exceed the high word, so that the quotient is one word.
fn fw_divide_by_word(a: vec2<u32>, divisor: u32) -> u32 {
    let shift = countLeadingZeros(divisor);
    let scaled = fw_shl64(a, shift);
    let high = fw_divide_digit(scaled.y, scaled.x >> 16u, divisor << shift);
    return (high.x << 16u) | fw_divide_digit(high.y, scaled.x & 0xffffu, divisor << shift).x;
}

// The quotient and the remainder. A divisor of 0 leaves the dividend, and no remainder. It has no
// loop, because a thread's budget of steps counts only the loops of the IR.
fn fw_divide64(a: vec2<u32>, b: vec2<u32>) -> vec4<u32> {
    if all(b == vec2(0u)) {
        return vec4(a, 0u, 0u);
    }
    if (a.y | b.y) == 0u {
        return vec4(a.x / b.x, 0u, a.x % b.x, 0u);
    }
    if b.y == 0u {
        let low = fw_divide_by_word(vec2(a.x, a.y % b.x), b.x);
        return vec4(low, a.y / b.x, a.x - low * b.x, 0u);
    }
    // The divisor's leading 32 bits give the quotient, or 1 more.
    let shift = countLeadingZeros(b.y);
    let guess = fw_divide_by_word(fw_shr64(a, 1u), fw_shl64(b, shift).y) >> (31u - shift);
    let least = max(guess, 1u) - 1u;
    let rest = fw_sub64(a, fw_mul64(vec2(least, 0u), b));
    return select(vec4(least + 1u, 0u, fw_sub64(rest, b)), vec4(least, 0u, rest), fw_less64(rest, b));
}

fn fw_divide64_signed(a: vec2<u32>, b: vec2<u32>) -> vec4<u32> {
    let both = fw_divide64(fw_abs64(a), fw_abs64(b));
    return vec4(fw_signed64(both.xy, a.y ^ b.y), fw_signed64(both.zw, a.y));
}

// The leading 32 bits, the last of them set if any later one is, round as the whole number does.
fn fw_u64_to_f32(a: vec2<u32>) -> f32 {
    let spare = countLeadingZeros(a.y);
    let top = fw_shl64(a, spare);
    return fw_exact(f32(top.y | u32(top.x != 0u)) * fw_float((159u - spare) << 23u));
}

fn fw_i64_to_f32(a: vec2<u32>) -> f32 {
    return fw_float(bitcast<u32>(fw_u64_to_f32(fw_abs64(a))) | (a.y & 0x80000000u));
}

fn fw_f32_to_u64(x: f32) -> vec2<u32> {
    let bits = bitcast<u32>(x);
    let large = fw_shl64(vec2((bits & 0x7fffffu) | 0x800000u, 0u), (bits >> 23u) - 150u);
    let whole = select(vec2(u32(x), 0u), large, bits >= 0x4f000000u);
    return select(select(whole, vec2(0xffffffffu), bits >= 0x5f800000u), vec2(0u), bits > 0x7f800000u);
}

// The nearest `i64` to this size, negated if the top bit of `sign` is set.
fn fw_saturate64(size: vec2<u32>, sign: u32) -> vec2<u32> {
    let most = fw_add64(vec2(0xffffffffu, 0x7fffffffu), vec2(sign >> 31u, 0u));
    return fw_signed64(select(size, most, size.y >= 0x80000000u), sign);
}

fn fw_f32_to_i64(x: f32) -> vec2<u32> {
    let bits = bitcast<u32>(x);
    return fw_saturate64(fw_f32_to_u64(bitcast<f32>(bits & 0x7fffffffu)), bits);
}

fn fw_f64_to_u64(a: vec2<u32>) -> vec2<u32> {
    let exponent = a.y >> 20u;
    let whole = fw_shr64(fw_shl64(a, 11u) | vec2(0u, 0x80000000u), 1086u - exponent);
    let is_zero = (exponent < 1023u) | fw_less64(vec2(0u, 0x7ff00000u), a);
    return select(select(whole, vec2(0xffffffffu), exponent > 1086u), vec2(0u), is_zero);
}

fn fw_f64_to_i64(a: vec2<u32>) -> vec2<u32> {
    return fw_saturate64(fw_f64_to_u64(vec2(a.x, a.y & 0x7fffffffu)), a.y);
}

// Rounds to the nearest, ties to even. A carry out of the fraction raises the exponent.
fn fw_f64_to_f32(a: vec2<u32>) -> f32 {
    let exponent = i32((a.y >> 20u) & 0x7ffu) - 896;
    let digits = 0x10000000u | ((a.y & 0xfffffu) << 8u) | (a.x >> 24u) | u32((a.x & 0xffffffu) != 0u);
    let dropped = u32(clamp(6 - exponent, 5, 31));
    let rounded = (digits + (1u << (dropped - 1u)) - 1u + ((digits >> dropped) & 1u)) >> dropped;
    let size = min((u32(clamp(exponent, 1, 255) - 1) << 23u) + rounded, 0x7f800000u);
    let is_nan = (exponent == 1151) & (digits != 0x10000000u);
    return fw_float(select(size, 0x7fc00000u, is_nan) | (a.y & 0x80000000u));
}

// As the IR's own `reduce_angle`.
fn fw_reduce_angle(a: f32) -> f32 {
    let bits = bitcast<u32>(a);
    if (bits & 0x7fffffffu) - 0x49742401u >= 0x7f800000u - 0x49742401u { return a; }
    var turns = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u);
    let first = ((bits >> 23u) & 255u) - 118u;
    let words = vec3(turns[first / 32u], turns[first / 32u + 1u], turns[first / 32u + 2u]);
    let window = (words.yx << vec2(first % 32u)) | ((words.zy >> vec2(1u)) >> vec2(31u - first % 32u));
    let turn = bitcast<i32>(fw_mul64(vec2((bits & 0x7fffffu) | 0x800000u, 0u), window).y);
    let coarse = f32(turn >> 20u);
    let rest = fw_exact(fw_exact(coarse * -4.350054e-9f) + fw_exact(f32(turn & 0xfffff) * 1.4629181e-9f));
    return fw_float(bitcast<u32>(fw_exact(fw_exact(coarse * (3217.0f / 2097152.0f)) + rest)) ^ (bits & 0x80000000u));
}
