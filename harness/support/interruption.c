/* Signal handlers that only note the signal, for the run to act on. */
#include "support/interruption.h"

#include <signal.h>
#include <stdatomic.h>

#include "support/ranks.h"

static atomic_int noted_signal;

void interruption_note(int number) {
    noted_signal = number;
}

int interruption_signal(void) {
    return noted_signal;
}

int interruption_on_any_rank(void) {
    uint64_t number = (uint64_t)noted_signal;
    ranks_combine(RANKS_MAX, &number, 1);
    if (number)
        noted_signal = (int)number;
    return (int)number;
}

void interruption_watch(void) {
    /* The handler stays after the first signal (no SA_RESETHAND), because a terminal and a wrapper
     * script may each pass on the same Ctrl-C. */
    const struct sigaction action = {.sa_handler = interruption_note, .sa_flags = SA_RESTART};
    const int signals[] = {SIGINT, SIGTERM, SIGPIPE};
    for (size_t i = 0; i < SJ_COUNT(signals); i++)
        sigaction(signals[i], &action, NULL);
    /* With SIGXFSZ ignored, a write past ulimit -f fails instead of ending the program, so the
     * temporary file can be removed. */
    (void)signal(SIGXFSZ, SIG_IGN);
    /* nohup ignores SIGHUP so that a run outlives its terminal. An ignored SIGHUP stays ignored. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}
