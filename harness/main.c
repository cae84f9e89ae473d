/* skewjoin-bench and skewjoin-bench-mpi: check the command line, run what it asks for, and write
 * the result.
 *
 * Each folder includes only those before it: support, cells, workloads, command_line, measure,
 * output, run. */
#include <signal.h>
#include <stdlib.h>

#include "output/export.h"
#include "run/run.h"
#include "support/allocator.h"
#include "support/interruption.h"
#include "support/ranks.h"
#include "support/standard_output.h"

enum { FIXED_L2 = 512 << 10, FIXED_L3 = 8 << 20 };

static sj_context *create_context(const options *given) {
    const bool fixed = given->preset && given->preset->fixed_tuning;
    const sj_context_options settings = {.allocator = allocator_start(),
                                         .l2_bytes = fixed ? FIXED_L2 : 0,
                                         .l3_bytes = fixed ? FIXED_L3 : 0,
                                         /* Ranks are placed by whatever starts them. */
                                         .pinned = !ranks_network()};
    sj_context *context = NULL;
    sj_error error;
    if (sj_context_create(&settings, &context, &error) != SJ_OK)
        die(EXIT_WRONG, "%s", error.message);
    return context;
}

static size_t measure(const options *given, const sweep *plan, sj_context *context, char *program) {
    record results;
    record_open(&results, given, sj_context_machine(context));
    gbench_start(program, !given->lockstep);
    const size_t failures = plan->count ? run_sweep(plan, context, &results)
                                        : run_kernels(&results, sj_context_machine(context));
    record_close(&results);
    interruption_on_any_rank(); /* no rank may end the run before the leader has written the file */
    return failures;
}

/* For the presets that time no joins. */
static void refuse_sweep_flags(const options *given) {
    const char *name = given->preset->name;
    for (axis_id id = 0; id < AXIS_COUNT; id++)
        if (given->lists[id])
            die(EXIT_USAGE, "--%s does not apply to --preset %s", AXES[id].flag, name);
    if (given->labels || given->list || given->dump || given->explain)
        die(EXIT_USAGE, "--cell, --list, --dump and --explain do not apply to --preset %s", name);
    if (given->preset->limits_only && given->name_count)
        die(EXIT_USAGE, "--name does not apply to --preset %s", name);
}

int main(int argc, char **argv) {
    ranks_start(&argc, &argv);
    (void)atexit(standard_output_check);
    const options given = options_parse(argc, argv);
    const bool kernels = given.preset && !given.preset->parts;
    if (ranks_network() && (kernels || given.dump || given.lockstep))
        die(EXIT_USAGE,
            "--dump, --lockstep and the presets that time no joins need skewjoin-bench");
    if (kernels)
        refuse_sweep_flags(&given);

    sj_context *context = create_context(&given);
    const sweep plan = kernels ? (sweep){0} : sweep_plan(&given, sj_context_machine(context));
    size_t failures = 0;
    if (given.list)
        list_cells(&plan);
    else if (given.dump)
        dump_workload(&plan);
    else
        failures = measure(&given, &plan, context, argv[0]);
    free(plan.cells);
    free((void *)given.names);
    sj_context_destroy(context);

    if (failures)
        die(EXIT_WRONG, "%zu cells failed", failures);
    if (interruption_signal()) {
        standard_output_flush();
        /* Dying of the signal tells a calling shell to stop too. */
        (void)signal(interruption_signal(), SIG_DFL);
        (void)raise(interruption_signal());
    }
    return EXIT_SUCCESS;
}
