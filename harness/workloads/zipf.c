/* Builds the bands of a Zipf distribution, and the alias table that draws a band. */
#include "workloads/zipf.h"

#include <math.h>

static size_t band_size(size_t first, size_t ranks) {
    const size_t doubling = (size_t)1 << (sj_bit_width(first | 1) - 1);
    return sj_clamp(doubling / ZIPF_BANDS_PER_DOUBLING, 1, ranks - first);
}

static double band_weight(size_t first, size_t count, double exponent) {
    return (double)count * pow((double)first + (double)(count + 1) / 2, -exponent);
}

static double total_weight(size_t ranks, double exponent) {
    double total = 0;
    for (size_t first = 0; first < ranks; first += band_size(first, ranks))
        total += band_weight(first, band_size(first, ranks), exponent);
    return total;
}

double zipf_coincidence(size_t ranks, double exponent, double other_exponent) {
    return total_weight(ranks, exponent + other_exponent) / total_weight(ranks, exponent) /
           total_weight(ranks, other_exponent);
}

/* Builds the alias table from weights whose mean is 1. Each light band (below 1) is filled up to 1
 * with weight from a heavy band, which becomes its alias. `stack` holds the heavy bands at its
 * front and the light ones at its back. */
static void pair_bands(zipf *self, double *weights) {
    uint32_t stack[ZIPF_MOST_BANDS];
    size_t heavy = 0, light = self->bands;
    for (uint32_t b = 0; b < self->bands; b++)
        stack[weights[b] < 1 ? --light : heavy++] = b;
    while (heavy > 0 && light < self->bands) {
        const uint32_t taker = stack[light++], giver = stack[heavy - 1];
        self->band[taker].keep = (uint32_t)(weights[taker] * UINT32_MAX);
        self->band[taker].alias = giver;
        weights[giver] -= 1 - weights[taker];
        if (weights[giver] < 1) {
            heavy--;
            stack[--light] = giver;
        }
    }
}

void zipf_init(zipf *self, size_t ranks, double exponent) {
    double weights[ZIPF_MOST_BANDS];
    self->ranks = ranks;
    self->bands = 0;
    if (exponent <= 0)
        return;
    for (size_t first = 0; first < ranks; self->bands++) {
        const size_t count = band_size(first, ranks);
        self->band[self->bands].first = (uint32_t)first;
        self->band[self->bands].count = (uint32_t)count;
        self->band[self->bands].keep = 0;
        self->band[self->bands].alias = (uint32_t)self->bands;
        weights[self->bands] = band_weight(first, count, exponent);
        first += count;
    }
    const double total = total_weight(ranks, exponent);
    for (size_t b = 0; b < self->bands; b++)
        weights[b] *= (double)self->bands / total;
    pair_bands(self, weights);
}
