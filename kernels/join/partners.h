/* Partners: a join's output in the order of one side, whose rows each appear at most once.
 *
 * The side's own row numbers then need not be written. A bit says whether each row appears, and
 * only its partner is listed. A join of whole tables takes its output in this form where it can,
 * since it is half the size of the pairs and is already in the best order for gathering. */
#pragma once

#include "base/arena.h"
#include "join/rule.h"
#include "simd/primitives.h"

enum { SJ_PARTNER_BLOCK = 16 * SJ_BATCH };

/* The output of SJ_PARTNER_BLOCK consecutive rows of the side. */
typedef struct {
    size_t count;
    const sj_mask *present;   /* a mask for each batch of rows; NULL: all of them appear */
    const uint32_t *partners; /* `count` of them, with SJ_NO_ROW for none; NULL: no row has one */
    bool padded;              /* some of the rows that appear have no partner */
} sj_partner_block;

typedef struct {
    sj_side side;
    size_t rows;              /* of the side */
    sj_partner_block *blocks; /* NULL: the output is not in this form */
} sj_partners;

SJ_INLINE size_t sj_partner_block_count(const sj_partners *partners) {
    return sj_divide_up(partners->rows, SJ_PARTNER_BLOCK);
}

SJ_INLINE sj_range sj_partner_block_rows(const sj_partners *partners, size_t block) {
    return (sj_range){block * SJ_PARTNER_BLOCK,
                      sj_min(partners->rows, (block + 1) * SJ_PARTNER_BLOCK)};
}

/* Makes a block, in `arena`, of the rows that the rule emits. found[] has a partner or SJ_MISS for
 * each row of the block, and SJ_SLACK elements to spare; it is overwritten. */
void sj_partners_keep(const sj_partners *partners, size_t block, const sj_rule *rule,
                      uint32_t *found, const sj_primitives *simd, sj_arena *arena);

/* Lists the side's own rows for n of a block's output rows, after the first `skipped`. `rows` needs
 * SJ_SLACK elements to spare. */
void sj_partners_own_rows(const sj_partners *partners, size_t block, size_t skipped, size_t n,
                          const sj_primitives *simd, uint32_t *rows);
