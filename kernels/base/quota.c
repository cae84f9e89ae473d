#include "base/quota.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The file names of one cgroup version. */
typedef struct {
    const char *controller; /* as /proc/self/cgroup names it; empty for version 2 */
    const char *limit, *usage, *reclaimable;
} hierarchy;

static const hierarchy MEMORY[] = {
    {"", "memory.max", "memory.current", "inactive_file "},
    {"memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "},
};
static const hierarchy CPU[] = {{.controller = "", .limit = "cpu.max"}};

/* Finds the first line that contains `needle`, and returns what follows it in `line`. */
static char *find_in_file(const char *path, const char *needle, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *found = NULL;
    while (!found && fgets(line, size, file))
        found = strstr(line, needle);
    (void)fclose(file);
    return found ? found + strlen(needle) : NULL;
}

/* The position-th number after `label`, or `otherwise` if there is none ("max", no such file). */
static size_t read_number(const char *folder, const char *name, const char *label, int position,
                          size_t otherwise) {
    char path[PATH_MAX + 64], line[256];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    char *text = find_in_file(path, label, line, sizeof line);
    size_t number = otherwise;
    for (int i = 0; text && i <= position; i++) {
        char *end = NULL;
        number = strtoull(text, &end, 10);
        if (end == text)
            return otherwise;
        text = end;
    }
    return number;
}

typedef size_t allowance(const char *folder, const hierarchy *files);

/* The least allowance of the process's cgroup and its ancestors. */
static size_t tightest(const hierarchy *versions, size_t count, allowance *read) {
    size_t least = SIZE_MAX;
    for (const hierarchy *files = versions; files < versions + count; files++) {
        char needle[32], line[PATH_MAX / 2], folder[PATH_MAX];
        (void)snprintf(needle, sizeof needle, ":%s:", files->controller);
        char *group = find_in_file("/proc/self/cgroup", needle, line, sizeof line);
        for (char *end = group ? strchr(group, '\n') : NULL; end; end = strrchr(group, '/')) {
            *end = '\0';
            (void)snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", files->controller, group);
            least = sj_min(least, read(folder, files));
        }
    }
    return least;
}

static size_t memory_limit(const char *folder, const hierarchy *files) {
    return read_number(folder, files->limit, "", 0, SIZE_MAX);
}

static size_t memory_left(const char *folder, const hierarchy *files) {
    const size_t limit = memory_limit(folder, files);
    if (limit > SIZE_MAX / 4)
        return SIZE_MAX;
    size_t used = read_number(folder, files->usage, "", 0, 0);
    used -= sj_min(used, read_number(folder, "memory.stat", files->reclaimable, 0, 0));
    return limit - sj_min(used, limit);
}

static size_t cpus_allowed(const char *folder, const hierarchy *files) {
    const size_t period = read_number(folder, files->limit, "", 1, 0);
    return period ? sj_divide_up(read_number(folder, files->limit, "", 0, 0), period) : SIZE_MAX;
}

static size_t physical_memory(void) {
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

size_t sj_total_memory(void) {
    return sj_min(physical_memory(), tightest(MEMORY, SJ_COUNT(MEMORY), memory_limit));
}

size_t sj_available_memory(void) {
    const size_t kib = read_number("/proc", "meminfo", "MemAvailable:", 0, physical_memory() >> 10);
    return sj_min(kib << 10, tightest(MEMORY, SJ_COUNT(MEMORY), memory_left));
}

size_t sj_cpu_quota(void) {
    return tightest(CPU, SJ_COUNT(CPU), cpus_allowed);
}
