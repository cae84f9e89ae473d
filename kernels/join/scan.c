#include "join/scan.h"

SJ_INLINE void keep_positions(size_t width, sj_encoder *encoder, const uint32_t *positions,
                              size_t n) {
    for (size_t i = 0; i < n; i++) {
        sj_store(&encoder->codes, i, width, sj_load(&encoder->codes, positions[i], width));
        encoder->rows[i] = encoder->rows[positions[i]];
    }
}

/* Keeps the rows that are `wanted` in the batch. If `emit_rest`, the others become unmatched. */
static void narrow(sj_scanned *scanned, sj_encoder *encoder, const sj_codec *codec, sj_mask *wanted,
                   bool emit_rest) {
    const size_t n = scanned->batch.count;
    uint32_t positions[SJ_BATCH + SJ_SLACK];
    scanned->batch.count = codec->simd->select(wanted, 0, n, positions);
    sj_mask_invert(wanted);
    if (emit_rest)
        scanned->unmatched_count += codec->simd->compress(
            4, encoder->rows, wanted, n, encoder->null_rows + scanned->unmatched_count);
    /* Few rows pass a filter, or it would not be used, so visiting only those beats compressing. */
    if (codec->width == 8)
        keep_positions(8, encoder, positions, scanned->batch.count);
    else
        keep_positions(4, encoder, positions, scanned->batch.count);
}

sj_scanned sj_scan(sj_encoder *encoder, const sj_codec *codec, const sj_rule *rule, sj_side side,
                   const sj_filter *filter, size_t *row, size_t end) {
    const sj_batch keyed = sj_encode(encoder, codec, side, row, end, rule->nulls[side]);
    const size_t emitted_nulls = rule->nulls[side] ? encoder->null_count : 0;
    sj_scanned scanned = {keyed, encoder->null_rows, emitted_nulls, keyed.count};
    sj_mask wanted;
    if (codec->misfits) {
        sj_mask_fill(&wanted, false);
        for (size_t i = 0; i < scanned.batch.count; i++)
            wanted.bytes[i / 8] |= (uint8_t)(!codec->misfits[encoder->rows[i]] << i % 8);
        if (sj_mask_count(&wanted, scanned.batch.count) < scanned.batch.count)
            narrow(&scanned, encoder, codec, &wanted, rule->unmatched[side]);
    }
    if (filter) {
        sj_filter_test(filter, scanned.batch, &wanted);
        scanned.batch.ahead.step = 0; /* the test has prefetched the next batch already */
        narrow(&scanned, encoder, codec, &wanted, rule->unmatched[side]);
    }
    return scanned;
}
