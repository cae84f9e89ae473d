#include "gbench.h"

#include <benchmark/benchmark.h>

#include <cstring>
#include <sstream>

void gbench_start(char *program) {
    char interleave[] = "--benchmark_enable_random_interleaving=true";
    char every_case[] = "--benchmark_filter=all"; // whatever BENCHMARK_FILTER says
    char *arguments[] = {program, interleave, every_case, nullptr};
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

char *gbench_run(const gbench_case *cases, size_t count, unsigned repetitions) {
    for (const gbench_case *self = cases; self < cases + count; self++)
        // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
        benchmark::RegisterBenchmark(self->name, iterate, self)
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
