#include "keys/text.h"

#define EVERY_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Sixteen bytes read from WINDOW + 16 - n have their first n set; from MARK + 16 - n, byte n. */
static const uint8_t WINDOW[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                   255, 255, 255, 255, 255, 255, 255, 255};
static const uint8_t MARK[32] = {[16] = 1};

typedef struct {
    uint64_t low, high;
} sixteen;

SJ_INLINE sixteen load_sixteen(const uint8_t *from) {
    return (sixteen){sj_load(from, 0, 8), sj_load(from, 1, 8)};
}

/* Bytes `from` to `from + n` of a string, each xored with `flip`; n is at most 16, the rest zero.
 */
SJ_INLINE sixteen load_part(sj_bytes string, size_t from, size_t n, uint8_t flip) {
    uint8_t copy[16] = {0};
    const bool padded = string.room - from >= sizeof copy;
    const sixteen bytes = padded ? load_sixteen(string.data + from)
                                 : load_sixteen(memcpy(copy, string.data + from, n));
    const sixteen keep = load_sixteen(WINDOW + 16 - n);
    return (sixteen){(bytes.low ^ EVERY_BYTE(flip)) & keep.low,
                     (bytes.high ^ EVERY_BYTE(flip)) & keep.high};
}

/* `head` is the prefix's first 16 bytes. */
SJ_INLINE bool starts_with(sj_bytes string, sj_bytes prefix, sixteen head) {
    if (prefix.size == 0)
        return true;
    if (string.size < prefix.size)
        return false;
    if (prefix.size > 16)
        return memcmp(string.data, prefix.data, prefix.size) == 0;
    const sixteen start = load_part(string, 0, prefix.size, 0);
    return ((start.low ^ head.low) | (start.high ^ head.high)) == 0;
}

static sixteen head_of(sj_bytes prefix) {
    return load_part(prefix, 0, sj_min(prefix.size, 16), 0);
}

/* "Digits" are the sixteen characters from '0' on: those that xor with '0' to a nibble. */
SJ_INLINE bool all_nibbles(sixteen bytes) {
    return ((bytes.low | bytes.high) & EVERY_BYTE(0xF0)) == 0;
}

static void note_digits(sj_text_extent *extent, sj_bytes string) {
    uint32_t end = string.size;
    while (end > extent->digits_from && (string.data[end - 1] ^ '0') < 16)
        end--;
    extent->digits_from = (uint32_t)sj_max(extent->digits_from, end);
}

static void shorten_prefix(sj_text_extent *extent, sj_bytes string) {
    uint32_t same = 0;
    while (same < sj_min(string.size, extent->prefix.size) &&
           string.data[same] == extent->prefix.data[same])
        same++;
    extent->prefix.size = same;
}

void sj_text_measure(sj_text_extent *extent, const sj_value *values, size_t n) {
    if (n && !extent->prefix.data) {
        extent->prefix = values->bytes;
        note_digits(extent, values->bytes);
    }
    sixteen head = n ? head_of(extent->prefix) : (sixteen){0};
    for (size_t i = 0; i < n; i++) {
        const sj_bytes string = values[i].bytes;
        extent->longest = (uint32_t)sj_max(extent->longest, string.size);
        if (SJ_UNLIKELY(!starts_with(string, extent->prefix, head))) {
            shorten_prefix(extent, string);
            head = head_of(extent->prefix);
        }
        const size_t rest = string.size - extent->prefix.size;
        if (extent->digits_from <= extent->prefix.size &&
            (rest > 16 || !all_nibbles(load_part(string, extent->prefix.size, rest, '0'))))
            note_digits(extent, string);
    }
}

void sj_text_merge(sj_text_extent *extent, const sj_text_extent *other) {
    if (!extent->prefix.data)
        extent->prefix = other->prefix;
    else if (other->prefix.data)
        shorten_prefix(extent, other->prefix);
    extent->longest = (uint32_t)sj_max(extent->longest, other->longest);
    extent->digits_from = (uint32_t)sj_max(extent->digits_from, other->digits_from);
}

uint64_t sj_text_limit(const sj_text_extent *extent, bool *digits) {
    const uint32_t rest = extent->longest - extent->prefix.size;
    *digits = rest > SJ_TEXT_BYTES;
    if (!*digits)
        return sj_low_mask(8 * rest + 1);
    const bool fit = rest <= SJ_TEXT_DIGITS && extent->digits_from <= extent->prefix.size;
    return fit ? sj_low_mask(61) : 0;
}

/* A 1 after the last byte records the length. Digits are nibbles, so the second eight bytes fold
 * into the high nibbles of the first. */
SJ_INLINE void pack_body(sj_bytes prefix, bool digits, size_t most, const sj_value *values,
                         size_t n, uint64_t *words) {
    const sixteen head = head_of(prefix);
    for (size_t i = 0; i < n; i++) {
        const sj_bytes string = values[i].bytes;
        const size_t rest = (size_t)string.size - prefix.size;
        words[i] = 0;
        if (rest > most || !starts_with(string, prefix, head))
            continue;
        const sixteen bytes = load_part(string, prefix.size, rest, digits ? '0' : 0);
        const sixteen mark = load_sixteen(MARK + 16 - rest);
        if (!digits)
            words[i] = bytes.low | mark.low;
        else if (all_nibbles(bytes))
            words[i] = bytes.low | mark.low | (bytes.high | mark.high) << 4;
    }
}

void sj_text_pack(sj_bytes prefix, bool digits, uint64_t limit, const sj_value *values, size_t n,
                  uint64_t *words) {
    if (!prefix.data)
        prefix.data = WINDOW;
    if (digits)
        pack_body(prefix, true, SJ_TEXT_DIGITS, values, n, words);
    else
        pack_body(prefix, false, sj_bit_width(limit) / 8, values, n, words);
}
