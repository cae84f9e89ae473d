/* The yardstick is a fixed piece of work that uses nothing of the library. Timed beside each
 * repetition, it tells a slower machine from slower code. Changing the work would make old result
 * files incomparable. */
#pragma once

double yardstick_seconds(void);
