/* Registers C functions as Google Benchmark cases, and runs them. */
#include "measure/gbench.h"

#include <benchmark/benchmark.h>

#include <cstring>
#include <sstream>
#include <string>

void gbench_start(char *program, bool interleave) {
    std::string order = "--benchmark_enable_random_interleaving=";
    order += interleave ? "true" : "false";
    char every_case[] = "--benchmark_filter=all"; // whatever BENCHMARK_FILTER says
    char *arguments[] = {program, order.data(), every_case, nullptr};
    int count = 3;
    benchmark::Initialize(&count, arguments);
}

static void iterate(benchmark::State &state, const gbench_case *self) {
    while (state.KeepRunning()) {
        state.SetIterationTime(self->run(self->state));
        if (self->check) {
            state.PauseTiming();
            self->check(self->state);
            state.ResumeTiming();
        }
    }
}

char *gbench_run(const gbench_case *cases, size_t count, unsigned repetitions, gbench_hook *before,
                 void *state) {
    for (const gbench_case *self = cases; self < cases + count; self++)
        benchmark::RegisterBenchmark(self->name,
                                     [=](benchmark::State &timer) {
                                         before(state, static_cast<size_t>(self - cases));
                                         iterate(timer, self);
                                     })
            ->UseManualTime()
            ->MeasureProcessCPUTime()
            ->Unit(benchmark::kMillisecond)
            ->Iterations(self->iterations)
            ->Repetitions(static_cast<int>(repetitions));
    std::ostringstream report;
    benchmark::JSONReporter reporter;
    reporter.SetOutputStream(&report);
    benchmark::RunSpecifiedBenchmarks(&reporter);
    benchmark::ClearRegisteredBenchmarks();
    return strdup(report.str().c_str());
}
