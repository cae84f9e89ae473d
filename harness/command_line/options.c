/* Parses the flags, and prints --help. */
#include "command_line/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/ranks.h"

enum {
    FLAG_AXIS = 256,
    FLAG_PRESET = FLAG_AXIS + AXIS_COUNT,
    FLAG_SCENARIO,
    FLAG_EXPLAIN,
    FLAG_SEED,
    FLAG_REPETITIONS,
    FLAG_OUT,
    FLAG_CELL,
    FLAG_NAME,
    FLAG_LOCKSTEP,
    FLAG_LIST,
    FLAG_DUMP,
    FLAG_VERSION,
    DEFAULT_REPETITIONS = 5,
};

static const struct option OTHER_FLAGS[] = {
    {"preset", required_argument, NULL, FLAG_PRESET},
    {"scenario", required_argument, NULL, FLAG_SCENARIO},
    {"explain", no_argument, NULL, FLAG_EXPLAIN},
    {"seed", required_argument, NULL, FLAG_SEED},
    {"repetitions", required_argument, NULL, FLAG_REPETITIONS},
    {"out", required_argument, NULL, FLAG_OUT},
    {"cell", required_argument, NULL, FLAG_CELL},
    {"name", required_argument, NULL, FLAG_NAME},
    {"lockstep", no_argument, NULL, FLAG_LOCKSTEP},
    {"list", no_argument, NULL, FLAG_LIST},
    {"dump", no_argument, NULL, FLAG_DUMP},
    {"version", no_argument, NULL, FLAG_VERSION},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const char *preset_name(size_t index) {
    return preset_at(index) ? preset_at(index)->name : NULL;
}

static const char *scenario_name(size_t index) {
    return scenario_at(index) ? scenario_at(index)->name : NULL;
}

/* These flags are not axes, and take one value each. They are described as axes so that axis_parse
 * can check them. */
static const axis PRESET = {"preset", VALUE_NAME, .own_names = preset_name};
static const axis SCENARIO = {"scenario", VALUE_NAME, .own_names = scenario_name};
static const axis SEED = {"seed", VALUE_WHOLE, .most = UINT32_MAX};
static const axis REPETITIONS = {"repetitions", VALUE_WHOLE, .least = 1, .most = 10000};

static void print_help(void) {
    puts("Usage: skewjoin-bench [--AXIS VALUE[,VALUE...]]... [OPTION]...\n"
         "Times and verifies a join for every combination of the values given.\n\n"
         "Axes (sizes take K, M or G, in powers of 1024):");
    for (const axis *self = AXES + AXIS_COUNT; self-- > AXES;) {
        printf("  --%-14s %s", self->flag, self->help);
        if (self->default_text)
            printf(" (default: %s)", self->default_text);
        if (self->kind == VALUE_NAME)
            for (size_t i = 0; axis_name(self, i); i++)
                printf("%s%s", i ? ", " : "\n                     ", axis_name(self, i));
        putchar('\n');
    }
    puts("\nOptions:\n  --preset NAME    start from a named sweep; axes given beside it override "
         "it");
    for (size_t i = 0; preset_at(i); i++)
        printf("                     %-8s %s\n", preset_at(i)->name, preset_at(i)->help);
    puts("  --scenario NAME  a published case of skew, with its article's figures beside ours");
    for (size_t i = 0; scenario_at(i); i++)
        printf("                     %-13s %s\n", scenario_at(i)->name, scenario_at(i)->help);
    printf(
        "  --explain        print each cell's plan, exchanges, popular keys and a diagnosis\n"
        "  --cell NAMES     only these of the preset's named cells\n"
        "  --seed N         of the generated data (default: 1)\n"
        "  --repetitions N  timed samples of each cell (default: %d, or the preset's)\n"
        "  --out FILE       write Google Benchmark JSON, gzipped if FILE ends in .gz;\n"
        "                   Ctrl-C keeps the finished cells\n"
        "  --name NAME      only the cell with this full name; may be repeated\n"
        "  --lockstep       before each repetition, print \"ready\" and wait for a line of input\n"
        "  --list           print the cells as JSON lines instead of running them\n"
        "  --dump           write one cell's generated columns instead of running it\n"
        "  --version, --help\n\n"
        "Examples:\n"
        "  skewjoin-bench --preset quick --out run.json && skewjoin report run.json --out plots\n"
        "  skewjoin-bench --hot-fraction 0,0.75 --dop 4,64\n"
        "  skewjoin-bench --scenario hybrid-chain --explain\n"
        "  mpirun -n 8 skewjoin-bench-mpi --preset cluster --link 10gbit\n"
        "  skewjoin-bench --join left --null-fraction 0.75 --dop 2 --row-cost 200\n"
        "  skewjoin-bench --strategy shared --left-rows 32M --right-rows 1M --algorithm "
        "hash,radix\n\n"
        "Exit status: 0 fine, 1 a wrong result or a failed run, 2 bad usage.\n",
        DEFAULT_REPETITIONS);
}

static double single_value(const axis *self, const char *text) {
    double value = 0;
    sj_error error;
    if (!axis_parse(self, text, &value, &error))
        die(EXIT_USAGE, "%s", error.message);
    return value;
}

static void apply_flag(options *self, int flag) {
    switch (flag) {
    case FLAG_PRESET:
    case FLAG_SCENARIO:
        if (self->preset)
            die(EXIT_USAGE, "give one --preset or --scenario");
        self->preset = flag == FLAG_PRESET ? preset_at((size_t)single_value(&PRESET, optarg))
                                           : scenario_at((size_t)single_value(&SCENARIO, optarg));
        break;
    case FLAG_EXPLAIN:
        self->explain = true;
        break;
    case FLAG_SEED:
        self->seed = (uint64_t)single_value(&SEED, optarg);
        break;
    case FLAG_REPETITIONS:
        self->repetitions = (unsigned)single_value(&REPETITIONS, optarg);
        break;
    case FLAG_OUT:
        self->out = optarg;
        break;
    case FLAG_CELL:
        self->labels = optarg;
        break;
    case FLAG_NAME:
        self->names =
            must(realloc((void *)self->names, (self->name_count + 1) * sizeof *self->names));
        self->names[self->name_count++] = optarg;
        break;
    case FLAG_LOCKSTEP:
        self->lockstep = true;
        break;
    case FLAG_LIST:
        self->list = true;
        break;
    case FLAG_DUMP:
        self->dump = true;
        break;
    case FLAG_VERSION:
        printf("skewjoin-bench %s\n", sj_version());
        exit(EXIT_SUCCESS);
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case '?':
        die(EXIT_USAGE, "--help lists the flags");
    default:
        if (self->lists[flag - FLAG_AXIS])
            die(EXIT_USAGE, "--%s is given twice; separate its values with commas",
                AXES[flag - FLAG_AXIS].flag);
        self->lists[flag - FLAG_AXIS] = optarg;
    }
}

options options_parse(int argc, char **argv) {
    struct option flags[AXIS_COUNT + SJ_COUNT(OTHER_FLAGS)];
    for (int id = 0; id < AXIS_COUNT; id++)
        flags[id] = (struct option){AXES[id].flag, required_argument, NULL, FLAG_AXIS + id};
    memcpy(flags + AXIS_COUNT, OTHER_FLAGS, sizeof OTHER_FLAGS);

    options self = {.seed = 1};
    opterr = ranks_is_leader();
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;)
        apply_flag(&self, flag);
    if (optind < argc)
        die(EXIT_USAGE, "unexpected \"%s\"; lists take commas and no spaces", argv[optind]);
    if (!self.repetitions)
        self.repetitions = self.preset ? self.preset->repetitions : DEFAULT_REPETITIONS;
    return self;
}

bool options_select_name(const options *self, const char *name) {
    bool selected = self->name_count == 0;
    for (size_t i = 0; i < self->name_count; i++)
        selected |= strcmp(name, self->names[i]) == 0;
    return selected;
}
