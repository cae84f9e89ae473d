/* A wrong sj_join, to test verification. It swaps the partners of two rows, which leaves the count
 * and every sum of row numbers correct. With payloads it changes the last byte of one instead. */
#include "skewjoin/skewjoin.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(sj_join) __real_sj_join, __wrap_sj_join;

sj_status __wrap_sj_join(sj_context *context, const sj_input *left, const sj_input *right,
                         const sj_options *options, sj_result **result, sj_error *error) {
    const sj_status status = __real_sj_join(context, left, right, options, result, error);
    if (status == SJ_OK && (*result)->stats.exchanged && options->payload_bytes) {
        ((char *)(*result)->payloads[SJ_RIGHT])[options->payload_bytes - 1] ^= 1;
    } else if (status == SJ_OK && (*result)->stats.exchanged) {
        uint32_t *rows = (uint32_t *)(*result)->chunks->right;
        const uint32_t first = rows[0];
        rows[0] = rows[1];
        rows[1] = first;
    }
    return status;
}
// NOLINTEND(bugprone-reserved-identifier)
