/* Reads the process's memory and CPU limits from /proc, cgroups (versions 1 and 2) and rlimits. */
#include "base/quota.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The file names of one cgroup version. */
typedef struct {
    const char *controller; /* as /proc/self/cgroup names it; empty for version 2 */
    const char *limit;
    const char *usage; /* of memory */

    const char *reclaimable[3]; /* the lines of memory.stat that the system frees when it must */
    const char *period;         /* of a CPU limit, if that is in a file of its own */
} hierarchy;

static const hierarchy MEMORY[] = {
    {"", "memory.max", "memory.current", {"inactive_file ", "active_file ", "slab_reclaimable "}},
    {"memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_inactive_file ", "total_active_file "}},
};
static const hierarchy CPU[] = {
    {"", "cpu.max"},
    {"cpu", "cpu.cfs_quota_us", .period = "cpu.cfs_period_us"},
    {"cpuacct,cpu", "cpu.cfs_quota_us", .period = "cpu.cfs_period_us"},
    {"cpu,cpuacct", "cpu.cfs_quota_us", .period = "cpu.cfs_period_us"},
};

/* Reads into `line` the first line that begins with `label`, and returns the text after the label;
 * or an empty text if there is none. A label that begins with a colon may be anywhere in the
 * line. */
static char *find_in_file(const char *path, const char *label, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return "";
    char *found = NULL;
    while (!found && fgets(line, size, file)) {
        found = strstr(line, label);
        found = found == line || *label == ':' ? found : NULL;
    }
    (void)fclose(file);
    return found ? found + strlen(label) : "";
}

/* The number at `position`, counted from 0, after `label`, or `otherwise` if there is none ("max",
 * no such file). */
static size_t read_number(const char *folder, const char *name, const char *label, int position,
                          size_t otherwise) {
    char path[PATH_MAX + 64], line[256];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    char *text = find_in_file(path, label, line, sizeof line);
    size_t number = 0;
    for (int i = 0; i <= position; i++) {
        char *end = NULL;
        number = strtoull(text, &end, 10);
        if (end == text)
            return otherwise;
        text = end;
    }
    return number;
}

/* Reads what the cgroup in `folder` allows: bytes or CPUs, or SIZE_MAX for no limit. */
typedef size_t allowance(const char *folder, const hierarchy *files);

/* The least allowance of the process's cgroup and its ancestors. */
static size_t tightest(const hierarchy *versions, size_t count, allowance *read) {
    size_t least = SIZE_MAX;
    for (const hierarchy *files = versions; files < versions + count; files++) {
        char needle[32], line[PATH_MAX / 2], folder[PATH_MAX];
        (void)snprintf(needle, sizeof needle, ":%s:", files->controller);
        char *group = find_in_file("/proc/self/cgroup", needle, line, sizeof line);
        for (char *end = strchr(group, '\n'); end; end = strrchr(group, '/')) {
            *end = '\0';
            (void)snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", files->controller, group);
            least = sj_min(least, read(folder, files));
        }
    }
    return least;
}

static size_t left_of(size_t limit, size_t used) {
    return limit - sj_min(used, limit);
}

static size_t memory_left(const char *folder, const hierarchy *files) {
    const size_t limit = read_number(folder, files->limit, "", 0, SIZE_MAX);
    if (limit >= SJ_UNLIMITED)
        return SIZE_MAX;
    size_t used = read_number(folder, files->usage, "", 0, 0);
    for (size_t i = 0; i < SJ_COUNT(files->reclaimable) && files->reclaimable[i]; i++)
        used = left_of(used, read_number(folder, "memory.stat", files->reclaimable[i], 0, 0));
    return left_of(limit, used);
}

/* Version 1 writes -1 for no quota, which reads as SIZE_MAX. */
static size_t cpus_allowed(const char *folder, const hierarchy *files) {
    const size_t quota = read_number(folder, files->limit, "", 0, SIZE_MAX);
    const size_t period = files->period ? read_number(folder, files->period, "", 0, 0)
                                        : read_number(folder, files->limit, "", 1, 0);
    return quota < SJ_UNLIMITED && period ? sj_divide_up(quota, period) : SIZE_MAX;
}

static size_t read_kib(const char *name, const char *label, size_t otherwise) {
    return read_number("/proc", name, label, 0, otherwise >> 10) << 10;
}

static size_t left_under_ulimit(int resource, const char *usage) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= SJ_UNLIMITED)
        return SJ_UNLIMITED;
    return left_of(limit.rlim_cur, read_kib("self/status", usage, 0));
}

size_t sj_addresses_left(void) {
    return left_under_ulimit(RLIMIT_AS, "VmSize:");
}

/* The bytes that can still be committed. Only strict overcommit limits them. */
static size_t left_to_commit(void) {
    enum { STRICT = 2 };
    if (read_number("/proc", "sys/vm/overcommit_memory", "", 0, 0) != STRICT)
        return SJ_UNLIMITED;
    return left_of(read_kib("meminfo", "CommitLimit:", SJ_UNLIMITED),
                   read_kib("meminfo", "Committed_AS:", 0));
}

sj_headroom sj_find_headroom(void) {
    const size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    const size_t in_cgroup = tightest(MEMORY, SJ_COUNT(MEMORY), memory_left);
    const size_t for_data = left_under_ulimit(RLIMIT_DATA, "VmData:");
    return (sj_headroom){.pages = sj_min(read_kib("meminfo", "MemAvailable:", physical), in_cgroup),
                         .addresses =
                             sj_min(left_to_commit(), sj_min(sj_addresses_left(), for_data))};
}

size_t sj_available_memory(void) {
    const sj_headroom room = sj_find_headroom();
    return sj_min(room.pages, room.addresses);
}

size_t sj_cpu_quota(void) {
    return tightest(CPU, SJ_COUNT(CPU), cpus_allowed);
}
