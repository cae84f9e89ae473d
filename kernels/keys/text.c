/* Measuring short strings and packing each into a 64-bit word, sixteen bytes at a time. */
#include "keys/text.h"

#include "arrow/decode.h"
#include "keys/sixteen.h"

#define EVERY_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Masks. The sixteen bytes at WINDOW + 16 - n are all ones in the first n and zero after. Those at
 * MARK + 16 - n are 1 in byte n and zero elsewhere. */
static const uint8_t WINDOW[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                   255, 255, 255, 255, 255, 255, 255, 255};
static const uint8_t MARK[32] = {[16] = 1};

/* Loads only n bytes, for a string near the end of its buffer. */
__attribute__((noinline)) static sixteen load_few(const uint8_t *from, size_t n) {
    sixteen bytes = {0};
    memcpy(&bytes, from, n);
    return bytes;
}

/* The n bytes of a string from position `from` on, each xored with `flip`, then zeros. n is at most
 * 16. */
SJ_INLINE sixteen load_part(sj_bytes string, size_t from, size_t n, uint8_t flip) {
    const sixteen bytes = SJ_UNLIKELY(string.room < from + sizeof bytes)
                              ? load_few(string.data + from, n)
                              : load_sixteen(string.data + from);
    return (bytes ^ EVERY_BYTE(flip)) & load_sixteen(WINDOW + 16 - n);
}

static sixteen head_of(sj_bytes prefix) {
    return load_part(prefix, 0, sj_min(prefix.size, 16), 0);
}

/* Zero if the string starts with the prefix. The string must be at least as long as the prefix, and
 * `head` must be head_of(prefix). */
SJ_INLINE sixteen prefix_difference(sj_bytes string, sj_bytes prefix, sixteen head) {
    if (SJ_UNLIKELY(prefix.size > 16))
        return (sixteen){memcmp(string.data, prefix.data, prefix.size) != 0, 0};
    return load_part(string, 0, prefix.size, 0) ^ head;
}

/* Zero if bytes that were xored with '0' were all digits. "Digits" here are the sixteen characters
 * from '0' on, which that xor turns into nibbles. */
SJ_INLINE sixteen non_digits(sixteen flipped) {
    return flipped & EVERY_BYTE(0xF0);
}

/* Raises digits_from past the string's last byte that is not a digit. */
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
        if (SJ_UNLIKELY(string.size < extent->prefix.size ||
                        !is_zero(prefix_difference(string, extent->prefix, head)))) {
            shorten_prefix(extent, string);
            head = head_of(extent->prefix);
        }
        const size_t rest = string.size - extent->prefix.size;
        if (extent->digits_from <= extent->prefix.size &&
            (rest > 16 || !is_zero(non_digits(load_part(string, extent->prefix.size, rest, '0')))))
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

/* Packs what follows the prefix, if that is at most `most` bytes. A 1 after the last byte records
 * the length. Digits take a nibble each, so the second eight fold into the high nibbles of the
 * first eight. */
SJ_INLINE void pack_body(sj_bytes prefix, bool digits, size_t most, const sj_value *values,
                         size_t n, uint64_t *words) {
    const sixteen head = head_of(prefix);
    for (size_t i = 0; i < n; i++) {
        const sj_bytes string = values[i].bytes;
        const size_t rest = (size_t)string.size - prefix.size;
        uint64_t word = 0;
        if (rest <= most) {
            const sixteen bytes = load_part(string, prefix.size, rest, digits ? '0' : 0);
            const sixteen marked = bytes | load_sixteen(MARK + 16 - rest);
            const sixteen wrong = prefix_difference(string, prefix, head);
            const bool alike = is_zero(digits ? wrong | non_digits(bytes) : wrong);
            word = (digits ? marked[0] | marked[1] << 4 : marked[0]) & (0 - (uint64_t)alike);
        }
        words[i] = word;
    }
}

/* The same words as pack_body, in fewer steps, when there is no prefix and no digit packing. */
static void pack_plain(size_t most, const sj_value *values, size_t n, uint64_t *words) {
    for (size_t i = 0; i < n; i++) {
        const sj_bytes string = values[i].bytes;
        const size_t size = sj_min(string.size, most);
        const uint64_t mark = sj_load(MARK + 16 - size, 0, 8);
        const uint64_t bytes = SJ_UNLIKELY(string.room < 8) ? load_few(string.data, size)[0]
                                                            : sj_load(string.data, 0, 8);
        words[i] = ((bytes & (mark - 1)) | mark) & (0 - (uint64_t)(size == string.size));
    }
}

void sj_text_pack(sj_bytes prefix, bool digits, uint64_t limit, const sj_value *values, size_t n,
                  uint64_t *words) {
    if (!prefix.data)
        prefix.data = WINDOW;
    if (digits)
        pack_body(prefix, true, SJ_TEXT_DIGITS, values, n, words);
    else if (!prefix.size)
        pack_plain(sj_bit_width(limit) / 8, values, n, words);
    else
        pack_body(prefix, false, sj_bit_width(limit) / 8, values, n, words);
}

bool sj_text_pack_views(sj_bytes prefix, bool digits, uint64_t limit, const sj_slice *slice,
                        const sj_primitives *simd, uint64_t *words) {
    sj_view_packing how = {.skipped = prefix.size, .most = sj_bit_width(limit) / 8};
    if (slice->type->values.layout != SJ_LAYOUT_VIEWS || slice->picked || slice->all_null ||
        digits || (size_t)how.skipped + how.most > INLINE_VIEW_BYTES)
        return false;
    if (prefix.size) {
        memcpy((char *)how.prefix + sizeof(uint32_t), prefix.data, prefix.size);
        memset((char *)how.prefix_mask + sizeof(uint32_t), 0xFF, prefix.size);
    }
    simd->pack_views(sj_advance(slice->column->values, slice->first, 16), slice->count, &how,
                     words);
    return true;
}
