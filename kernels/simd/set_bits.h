/* Tables for moving selected lanes to the front of a vector. SET_BITS[m] lists the positions of the
 * set bits of m, one to a byte, lowest first. */
#pragma once

#include <stdint.h>

#define PLACE(m, bit)                                                                              \
    ((uint64_t)((((m) >> (bit)) & 1) * (bit)) << 8 * __builtin_popcount((m) & ((1 << (bit)) - 1)))
#define ROW(m)                                                                                     \
    (PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) |           \
     PLACE(m, 7))
#define ROWS4(m) ROW(m), ROW((m) + 1), ROW((m) + 2), ROW((m) + 3)
#define ROWS16(m) ROWS4(m), ROWS4((m) + 4), ROWS4((m) + 8), ROWS4((m) + 12)
#define ROWS64(m) ROWS16(m), ROWS16((m) + 16), ROWS16((m) + 32), ROWS16((m) + 48)
static const uint64_t SET_BITS[256] = {ROWS64(0), ROWS64(64), ROWS64(128), ROWS64(192)};

/* Each bit of a nibble twice, which turns a mask of 64-bit lanes into one of 32-bit lanes. */
static const uint8_t DOUBLED_BITS[16] = {0x00, 0x03, 0x0C, 0x0F, 0x30, 0x33, 0x3C, 0x3F,
                                         0xC0, 0xC3, 0xCC, 0xCF, 0xF0, 0xF3, 0xFC, 0xFF};
