/* Zipf-distributed ranks in constant time and a few pages of memory.
 *
 * The first 512 ranks are drawn exactly. Later ones are grouped, 256 bands to each doubling, and
 * drawn evenly within their band, which misstates a rank's weight by under 0.2% x the exponent. */
#pragma once

#include "support/random.h"

enum { ZIPF_BANDS_PER_DOUBLING = 256, ZIPF_MOST_BANDS = 26 * ZIPF_BANDS_PER_DOUBLING };

typedef struct {
    size_t ranks, bands; /* no bands: uniform */
    struct {
        uint32_t first, count;
        uint32_t keep, alias; /* Walker's alias method: stay if a random word is below `keep` */
    } band[ZIPF_MOST_BANDS];
} zipf;

void zipf_init(zipf *self, size_t ranks, double exponent);

/* The chance that a draw from each of two distributions gives the same rank. */
double zipf_coincidence(size_t ranks, double exponent, double other_exponent);

/* Returns a rank from 0, the most frequent, to ranks - 1. */
SJ_INLINE uint32_t zipf_draw(const zipf *self, uint64_t random) {
    if (!self->bands)
        return (uint32_t)random_below(random, self->ranks);
    size_t at = random_below(random, self->bands);
    at = (uint32_t)random < self->band[at].keep ? at : self->band[at].alias;
    return self->band[at].first + (uint32_t)random_below(scramble(random), self->band[at].count);
}
