#include "payload/payload.h"

void sj_payload_find(const sj_payload *payload, const uint32_t *rows, size_t n,
                     sj_payload_rows *found) {
    found->payload = payload;
    found->count = n;
    found->chunked = payload->chunk_count > 1;
    found->dense = n > 2 && rows[n - 1] - rows[0] < 2 * n && rows[n / 2] - rows[0] < 2 * n;
    memcpy(found->rows, rows, n * sizeof *rows);
    /* What is prefetched past the end should be near. */
    for (size_t i = n; i < n + SJ_LEAD; i++)
        found->rows[i] = n ? rows[n - 1] : 0;
    if (!found->chunked)
        return;
    const unsigned shift = payload->shift;
    if (payload->source)
        for (size_t i = 0; i < n + SJ_LEAD; i++)
            found->chunks[i] = (uint32_t)sj_source_chunk(payload->source, found->rows[i]);
    else
        for (size_t i = 0; i < n + SJ_LEAD; i++)
            found->chunks[i] = found->rows[i] >> shift;
}

void sj_payload_copy(const sj_payload *payload, const uint32_t *rows, size_t n, char *const *to,
                     bool streaming) {
    const size_t parts = payload->parts;
    sj_payload_rows found;
    for (size_t done = 0; done < n; done += SJ_BATCH) {
        sj_payload_find(payload, rows + done, sj_min(n - done, SJ_BATCH), &found);
        for (size_t part = 0; part < parts; part++) {
            sj_take from = sj_payload_part(&found, part);
            from.streaming = streaming;
            payload->simd->take(&from, found.count, to[part] + done * payload->width);
        }
    }
}

const uint32_t *sj_payload_origins(const sj_payload *payload, const uint32_t *rows, size_t n,
                                   uint32_t *buffer) {
    if (!payload || !payload->origins || !rows)
        return rows;
    sj_payload origins = *payload;
    origins.parts = 1;
    origins.width = origins.stride = sizeof *buffer;
    origins.bases = payload->origins;
    origins.far = false;
    sj_payload_copy(&origins, rows, n, (char *[]){(char *)buffer}, false);
    return buffer;
}
