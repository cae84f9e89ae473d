#include "support/interruption.h"

#include <signal.h>
#include <stdatomic.h>

#include "base/base.h"

static atomic_int noted_signal;

void interruption_note(int number) {
    noted_signal = number;
}

int interruption_signal(void) {
    return noted_signal;
}

void interruption_watch(void) {
    /* Without SA_RESETHAND: a terminal and a wrapper script may each pass on the same Ctrl-C. */
    const struct sigaction action = {.sa_handler = interruption_note, .sa_flags = SA_RESTART};
    const int signals[] = {SIGINT, SIGTERM, SIGPIPE};
    for (size_t i = 0; i < SJ_COUNT(signals); i++)
        sigaction(signals[i], &action, NULL);
    /* A write past ulimit -f then fails, and its temporary file is removed. */
    (void)signal(SIGXFSZ, SIG_IGN);
    /* nohup ignores SIGHUP so that a run outlives its terminal. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}
