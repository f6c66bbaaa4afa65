/* The only C in ctok: vector, bit, memory-hint and atomic primitives that Cython cannot spell. */
#ifndef CTOK_PRIMITIVES_H
#define CTOK_PRIMITIVES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) || defined(_M_X64)
#define CTOK_X86 1
#include <immintrin.h>
#elif defined(__aarch64__) || defined(_M_ARM64)
#define CTOK_ARM 1
#include <arm_neon.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

/* Bits, hints and atomics. Loads acquire, stores release, the rest is sequentially consistent. */

#ifdef _MSC_VER
#include <intrin.h>
#define CTOK_AVX2
static inline int ctok_lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return i; }
static inline int ctok_highest_bit(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return i; }
#define ctok_add(p, n) ((uint64_t)_InterlockedExchangeAdd64((volatile __int64 *)(p), n))
#define ctok_swap_if(p, old, new) \
    ((uint64_t)_InterlockedCompareExchange64((volatile __int64 *)(p), new, old) == (old))
#define ctok_store(p, x) ((void)_InterlockedExchange64((volatile __int64 *)(p), x))
#define ctok_store32(p, x) ((void)_InterlockedExchange((volatile long *)(p), x))
#ifdef CTOK_X86
#define ctok_load(p) (*(const volatile uint64_t *)(p))
#define ctok_load32(p) (*(const volatile uint32_t *)(p))
#define ctok_prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#else
#define ctok_load(p) __ldar64((volatile unsigned __int64 *)(p))
#define ctok_load32(p) __ldar32((volatile unsigned __int32 *)(p))
#define ctok_prefetch(p) __prefetch(p)
#endif
#else
#define CTOK_AVX2 __attribute__((target("avx2")))
#define ctok_lowest_bit __builtin_ctzll
#define ctok_highest_bit(x) (63 ^ __builtin_clzll(x))
#define ctok_add(p, n) __atomic_fetch_add(p, n, __ATOMIC_SEQ_CST)
#define ctok_swap_if __sync_bool_compare_and_swap
#define ctok_store(p, x) __atomic_store_n(p, x, __ATOMIC_RELEASE)
#define ctok_load(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define ctok_store32 ctok_store
#define ctok_load32 ctok_load
#define ctok_prefetch __builtin_prefetch
#endif

static inline void ctok_pause(void) {
#ifdef CTOK_X86
    _mm_pause();
#endif
}

static inline void ctok_prefer_huge_pages(void *start, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t lead = (uintptr_t)start & 4095;
    madvise((char *)start - lead, size + lead, MADV_HUGEPAGE);
#endif
}

/* The value of a plain int of one digit. Any other object gives a result of 2^30 or more. */
static inline size_t ctok_small_int(PyObject *x) {
    if (!PyLong_CheckExact(x)) return SIZE_MAX;
#if PY_VERSION_HEX >= 0x030C0000
    if (!PyUnstable_Long_IsCompact((PyLongObject *)x)) return SIZE_MAX;
    return PyUnstable_Long_CompactValue((PyLongObject *)x);
#else
    return (size_t)Py_SIZE(x) > 1 ? SIZE_MAX : Py_SIZE(x) * (size_t)((PyLongObject *)x)->ob_digit[0];
#endif
}

/* The least of 32 values in [2^23, 2^31 - 2^23), which SSE2 can order as floats. */
static inline uint32_t ctok_least_of_32(const uint32_t *x) {
#if defined(CTOK_X86)
#define CTOK_MIN8(i) _mm_min_ps(_mm_loadu_ps((const float *)x + i), _mm_loadu_ps((const float *)x + i + 4))
    __m128 m = _mm_min_ps(_mm_min_ps(CTOK_MIN8(0), CTOK_MIN8(8)), _mm_min_ps(CTOK_MIN8(16), CTOK_MIN8(24)));
    m = _mm_min_ps(m, _mm_movehl_ps(m, m));
    return _mm_cvtsi128_si32(_mm_castps_si128(_mm_min_ss(m, _mm_shuffle_ps(m, m, 1))));
#else
    uint32_t least = x[0]; /* Compilers vectorise this for NEON. */
    for (int i = 0; i < 32; i++) least = x[i] < least ? x[i] : least;
    return least;
#endif
}

/* Vector kernels, in one version for each instruction set. Sizes are multiples of 32.
 *
 * look_up   out[i] = table[in[i]] for ASCII, and 0x80 for other bytes
 * at_least  bit i of out = in[i] >= floor
 * pair_bits bit i of out = test(in[i - 2], ..., in[i + 1]) on classes below 16; see ctok_pairs
 */

typedef struct {
    /* Bit b of row[a], low byte then high byte, says that the pair of classes (a, b) passes.
     * An input with bit 7 set counts as a, though not in if_preceded, and fails elsewhere. */
    uint8_t always[2][16];
    uint8_t if_followed[2][16]; /* These pass if follows[c] is 0xFF for the next class c. */
    uint8_t if_preceded[2][16]; /* These pass if leads[p] is 0xFF for the class p before a. */
    uint8_t follows[16], leads[16];
} ctok_pairs;

typedef struct {
    const char *name;
    void (*look_up)(const uint8_t *table, const uint8_t *in, size_t size, uint8_t *out);
    void (*at_least)(uint8_t floor, const uint8_t *in, size_t size, uint8_t *out);
    void (*pair_bits)(const ctok_pairs *pairs, const uint8_t *in, size_t size, uint8_t *out);
} ctok_kernels;

static const uint8_t ctok_class_bit[2][16] = {
    {1, 2, 4, 8, 16, 32, 64, 128}, {0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128}};

static void ctok_look_up_scalar(const uint8_t *table, const uint8_t *in, size_t size, uint8_t *out) {
    for (size_t i = 0; i < size; i++) out[i] = in[i] < 128 ? table[in[i]] : 0x80;
}

static void ctok_at_least_scalar(uint8_t floor, const uint8_t *in, size_t size, uint8_t *out) {
    memset(out, 0, size / 8);
    for (size_t i = 0; i < size; i++) out[i / 8] |= (in[i] >= floor) << i % 8;
}

static void ctok_pair_bits_scalar(const ctok_pairs *p, const uint8_t *in, size_t size, uint8_t *out) {
    uint64_t rows[0xA0]; /* By a, plus 16 if preceded: what passes, and 16 bits up if followed. */
    uint8_t by_previous[0x90], by_next[0x90], columns[0x90]; /* The last two shift that row. */
    for (int i = 0; i < 16; i++) {
        uint64_t always = p->always[0][i] | p->always[1][i] << 8;
        rows[i] = rows[0x80 + i] = rows[0x90 + i] = always | (always | p->if_followed[0][i] | p->if_followed[1][i] << 8) << 16;
        rows[16 + i] = rows[i] | (uint64_t)(p->if_preceded[0][i] | p->if_preceded[1][i] << 8) * 0x10001;
        by_previous[i] = p->leads[i] & 16, by_previous[0x80 + i] = 0;
        by_next[i] = p->follows[i] & 16, by_next[0x80 + i] = 0;
        columns[i] = (uint8_t)i, columns[0x80 + i] = 32;
    }
    for (; size; size -= 8, in += 8) {
        unsigned bits = 0;
        for (int i = 7; i >= 0; i--)
            bits = 2 * bits + (rows[in[i - 1] + by_previous[in[i - 2]]] >> (columns[in[i]] + by_next[in[i + 1]]) & 1);
        *out++ = (uint8_t)bits;
    }
}

#if defined(CTOK_X86)
static void ctok_at_least_sse2(uint8_t floor, const uint8_t *in, size_t size, uint8_t *out) {
    for (size_t i = 0; i < size; i += 16) {
        __m128i x = _mm_loadu_si128((const __m128i *)(in + i));
        uint16_t bits = _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_max_epu8(x, _mm_set1_epi8(floor)), x));
        memcpy(out + i / 8, &bits, 2);
    }
}

#define CTOK_LOAD(p) _mm256_loadu_si256((const __m256i *)(p))
#define CTOK_PICK(table, x) \
    _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(table))), x)

CTOK_AVX2 static void ctok_look_up_avx2(const uint8_t *table, const uint8_t *in, size_t size, uint8_t *out) {
    for (size_t i = 0; i < size; i += 32) {
        __m256i x = CTOK_LOAD(in + i), found = _mm256_and_si256(x, _mm256_set1_epi8(-128));
        for (int row = 0; row < 128; row += 16) { /* Bytes of other rows saturate and pick zero. */
            __m256i index = _mm256_adds_epu8(_mm256_xor_si256(x, _mm256_set1_epi8(row)), _mm256_set1_epi8(0x70));
            found = _mm256_or_si256(found, CTOK_PICK(table + row, index));
        }
        _mm256_storeu_si256((__m256i *)(out + i), found);
    }
}

CTOK_AVX2 static void ctok_pair_bits_avx2(const ctok_pairs *p, const uint8_t *in, size_t size, uint8_t *out) {
    for (size_t i = 0; i < size; i += 32) {
        __m256i a = _mm256_and_si256(CTOK_LOAD(in + i - 1), _mm256_set1_epi8(15)), b = CTOK_LOAD(in + i);
        __m256i followed = CTOK_PICK(p->follows, CTOK_LOAD(in + i + 1)), passed = _mm256_setzero_si256();
        __m256i preceded = CTOK_PICK(p->leads, CTOK_LOAD(in + i - 2)), whole_a = CTOK_LOAD(in + i - 1);
        for (int half = 0; half < 2; half++) {
            __m256i row = _mm256_or_si256(CTOK_PICK(p->always[half], a),
                                          _mm256_and_si256(CTOK_PICK(p->if_followed[half], a), followed));
            row = _mm256_or_si256(row, _mm256_and_si256(CTOK_PICK(p->if_preceded[half], whole_a), preceded));
            passed = _mm256_or_si256(passed, _mm256_and_si256(row, CTOK_PICK(ctok_class_bit[half], b)));
        }
        uint32_t bits = ~_mm256_movemask_epi8(_mm256_cmpeq_epi8(passed, _mm256_setzero_si256()));
        memcpy(out + i / 8, &bits, 4);
    }
}

static inline int ctok_has_avx2(void) {
#ifdef _MSC_VER
    int features[4], extended[4];
    __cpuid(features, 1);
    __cpuidex(extended, 7, 0);
    return (features[2] >> 27 & 1) && (_xgetbv(0) & 6) == 6 && (extended[1] >> 5 & 1);
#else
    return __builtin_cpu_supports("avx2");
#endif
}
#elif defined(CTOK_ARM)
#define CTOK_PICK(table, x) vqtbl1q_u8(vld1q_u8(table), x)

static inline void ctok_store_bits(uint8x16_t lanes, uint8_t *out) {
    out[0] = vaddv_u8(vand_u8(vget_low_u8(lanes), vld1_u8(ctok_class_bit[0])));
    out[1] = vaddv_u8(vand_u8(vget_high_u8(lanes), vld1_u8(ctok_class_bit[0])));
}

static void ctok_look_up_neon(const uint8_t *table, const uint8_t *in, size_t size, uint8_t *out) {
    uint8x16x4_t low = vld1q_u8_x4(table), high = vld1q_u8_x4(table + 64);
    for (size_t i = 0; i < size; i += 16) {
        uint8x16_t x = vld1q_u8(in + i), found = vqtbx4q_u8(vdupq_n_u8(0x80), low, x);
        vst1q_u8(out + i, vqtbx4q_u8(found, high, veorq_u8(x, vdupq_n_u8(64))));
    }
}

static void ctok_at_least_neon(uint8_t floor, const uint8_t *in, size_t size, uint8_t *out) {
    for (size_t i = 0; i < size; i += 16) ctok_store_bits(vcgeq_u8(vld1q_u8(in + i), vdupq_n_u8(floor)), out + i / 8);
}

static void ctok_pair_bits_neon(const ctok_pairs *p, const uint8_t *in, size_t size, uint8_t *out) {
    for (size_t i = 0; i < size; i += 16) {
        uint8x16_t a = vandq_u8(vld1q_u8(in + i - 1), vdupq_n_u8(15)), b = vld1q_u8(in + i);
        uint8x16_t followed = CTOK_PICK(p->follows, vld1q_u8(in + i + 1)), passed = vdupq_n_u8(0);
        uint8x16_t preceded = CTOK_PICK(p->leads, vld1q_u8(in + i - 2)), whole_a = vld1q_u8(in + i - 1);
        for (int half = 0; half < 2; half++) {
            uint8x16_t row = vorrq_u8(CTOK_PICK(p->always[half], a), vandq_u8(CTOK_PICK(p->if_followed[half], a), followed));
            row = vorrq_u8(row, vandq_u8(CTOK_PICK(p->if_preceded[half], whole_a), preceded));
            passed = vorrq_u8(passed, vtstq_u8(row, CTOK_PICK(ctok_class_bit[half], b)));
        }
        ctok_store_bits(passed, out + i / 8);
    }
}
#endif

/* Fills in the (at most three) versions that this CPU runs, slowest first; returns how many. */
static inline int ctok_list_kernels(ctok_kernels *list) {
    int count = 0;
    list[count++] = (ctok_kernels){"scalar", ctok_look_up_scalar, ctok_at_least_scalar, ctok_pair_bits_scalar};
#if defined(CTOK_X86) /* SSE2 has no byte shuffle. */
    list[count++] = (ctok_kernels){"sse2", ctok_look_up_scalar, ctok_at_least_sse2, ctok_pair_bits_scalar};
    if (ctok_has_avx2())
        list[count++] = (ctok_kernels){"avx2", ctok_look_up_avx2, ctok_at_least_sse2, ctok_pair_bits_avx2};
#elif defined(CTOK_ARM)
    list[count++] = (ctok_kernels){"neon", ctok_look_up_neon, ctok_at_least_neon, ctok_pair_bits_neon};
#endif
    return count;
}

#endif
