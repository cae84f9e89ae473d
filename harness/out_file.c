#include "out_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "options.h"

typedef struct {
    FILE *file;
    char *target, *temporary;
} pending_file;

/* Beside the file that the path leads to, so that the rename is atomic and keeps a symbolic link.
 */
static pending_file open_temporary(const char *path) {
    pending_file self = {.target = realpath(path, NULL)};
    self.target = self.target ? self.target : must(strdup(path));
    if (asprintf(&self.temporary, "%s.%d.tmp", self.target, (int)getpid()) < 0)
        must(NULL);
    self.file = fopen(self.temporary, "wx");
    return self;
}

static void discard(pending_file self) {
    unlink(self.temporary);
    free(self.target);
    free(self.temporary);
}

/* Such as /dev/null or a pipe, which must be written to and not replaced. */
static bool is_stream(const char *path) {
    struct stat existing;
    return stat(path, &existing) == 0 && (S_ISCHR(existing.st_mode) || S_ISFIFO(existing.st_mode));
}

void out_file_check(const char *path) {
    struct stat existing;
    const bool exists = stat(path, &existing) == 0;
    if (exists && access(path, W_OK) != 0)
        die(EXIT_USAGE, "--out: cannot write %s: %s", path, strerror(errno));
    if (is_stream(path))
        return;
    if (!*path || (exists && !S_ISREG(existing.st_mode)))
        die(EXIT_USAGE, "--out: \"%s\" is not a regular file", path);
    const pending_file trial = open_temporary(path);
    if (!trial.file)
        die(EXIT_USAGE, "--out: cannot write %s: %s", path, strerror(errno));
    (void)fclose(trial.file);
    discard(trial);
}

static bool finish(FILE *file) {
    const bool written =
        fflush(file) == 0 && !ferror(file) && (fsync(fileno(file)) == 0 || errno == EINVAL);
    return fclose(file) == 0 && written;
}

void out_file_write(const char *path, void (*print)(const void *state, FILE *file),
                    const void *state) {
    const pending_file out =
        is_stream(path) ? (pending_file){.file = fopen(path, "w")} : open_temporary(path);
    if (out.file)
        print(state, out.file);
    const bool written =
        out.file && finish(out.file) && (!out.temporary || rename(out.temporary, out.target) == 0);
    const int cause = errno;
    if (out.temporary)
        discard(out);
    if (!written)
        die(EXIT_WRONG, "--out: cannot write %s: %s", path, strerror(cause));
}
