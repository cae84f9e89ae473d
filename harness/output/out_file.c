/* Writes a temporary file beside the target, and renames it over the target. */
#include "output/out_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <zlib.h>

#include "base/base.h"
#include "support/fatal.h"

enum { MOST_LINKS = 40 }; /* as many as Linux follows */

static const char *const UNSUPPORTED_SUFFIXES[] = {".bz2", ".lz4", ".xz", ".zip", ".zst"};
static const char ACCESS_LIST[] = "system.posix_acl_access";

typedef struct {
    int descriptor; /* -1: the file could not be opened, and errno says why */
    char *target, *temporary;
} pending_file;

static bool has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

/* The file that the path leads to. Unlike realpath, this follows a link to a file yet to be made.
 */
static char *follow_links(const char *path) {
    char *target = must(strdup(path)), link[PATH_MAX];
    for (int followed = 0; followed < MOST_LINKS; followed++) {
        const ssize_t length = readlink(target, link, sizeof link);
        if (length < 0)
            break;
        const char *slash = strrchr(target, '/');
        const int folder_length = slash && link[0] != '/' ? (int)(slash + 1 - target) : 0;
        char *next = NULL;
        if (asprintf(&next, "%.*s%.*s", folder_length, target, (int)length, link) < 0)
            must(NULL);
        free(target);
        target = next;
    }
    return target;
}

/* Gives the new file the old one's owner, group and permissions. If the file system refuses a step,
 * the new file ends up more private than the old one. */
static void copy_permissions(const char *old_path, const struct stat *old, int descriptor) {
    /* Only root may give a file away. */
    (void)!fchown(descriptor, old->st_uid, (gid_t)-1);
    if (fchown(descriptor, (uid_t)-1, old->st_gid) != 0) {
        /* The old group's rights must not pass to another group. */
        fchmod(descriptor, old->st_mode & (S_IRWXU | S_IRWXO));
        return;
    }
    char list[XATTR_SIZE_MAX];
    const ssize_t size = getxattr(old_path, ACCESS_LIST, list, sizeof list);
    if (size > 0)
        fsetxattr(descriptor, ACCESS_LIST, list, (size_t)size, 0); /* This sets the mode too. */
    else
        fchmod(descriptor, old->st_mode & ACCESSPERMS);
}

/* The temporary file goes beside the file that the path leads to, so that the rename is atomic and
 * does not replace a symbolic link. */
static pending_file open_temporary(const char *path) {
    pending_file self = {.target = follow_links(path)};
    if (asprintf(&self.temporary, "%s.%d.tmp", self.target, (int)getpid()) < 0)
        must(NULL);
    struct stat old;
    const bool replacing = stat(self.target, &old) == 0;
    self.descriptor = open(self.temporary, O_WRONLY | O_CREAT | O_EXCL,
                           replacing ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (replacing && self.descriptor >= 0)
        copy_permissions(self.target, &old, self.descriptor);
    return self;
}

static void discard(pending_file self) {
    if (self.descriptor >= 0)
        unlink(self.temporary);
    free(self.target);
    free(self.temporary);
}

/* Whether the path is a device or a pipe, such as /dev/null, which must be written to and not
 * replaced. */
static bool is_stream(const char *path) {
    struct stat existing;
    return stat(path, &existing) == 0 && (S_ISCHR(existing.st_mode) || S_ISFIFO(existing.st_mode));
}

/* Whether the file is also standard output or error, and is not empty. With `--out /dev/stdout
 * >>log`, a rename would discard the log. */
static bool holds_earlier_output(const struct stat *file) {
    struct stat output;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &output) == 0 && output.st_dev == file->st_dev &&
            output.st_ino == file->st_ino)
            return file->st_size > 0;
    return false;
}

void out_file_check(const char *path) {
    for (size_t i = 0; i < SJ_COUNT(UNSUPPORTED_SUFFIXES); i++)
        if (has_suffix(path, UNSUPPORTED_SUFFIXES[i]))
            die(EXIT_USAGE, "--out: cannot write %s: the only compression is gzip, as .gz", path);
    struct stat existing;
    const bool exists = stat(path, &existing) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        die(EXIT_USAGE, "--out: cannot write %s: %s", path, strerror(errno));
    if (is_stream(path))
        return;
    if (!*path || (exists && !S_ISREG(existing.st_mode)))
        die(EXIT_USAGE, "--out: \"%s\" is not a regular file", path);
    if (exists && holds_earlier_output(&existing))
        die(EXIT_USAGE, "--out: %s is also standard output or error, and its text would be lost",
            path);
    const pending_file trial = open_temporary(path);
    if (trial.descriptor < 0)
        die(EXIT_USAGE, "--out: cannot write %s: %s", path, strerror(errno));
    close(trial.descriptor);
    discard(trial);
}

/* Writes the text, syncs it and closes the descriptor. On failure, errno says why. */
static bool store(int descriptor, const char *text, size_t size, bool compress) {
    /* gzclose writes the last bytes and closes its descriptor, so zlib gets a duplicate and the
     * original is left for fsync. Mode T writes without compressing. */
    gzFile file = must(gzdopen(dup(descriptor), compress ? "w" : "wT"));
    const bool accepted = gzfwrite(text, 1, size, file) == size;
    const bool written =
        gzclose(file) == Z_OK && accepted && (fsync(descriptor) == 0 || errno == EINVAL);
    return close(descriptor) == 0 && written;
}

void out_file_write(const char *path, void (*print)(const void *state, FILE *file),
                    const void *state) {
    char *text = NULL;
    size_t size = 0;
    FILE *memory = must(open_memstream(&text, &size));
    print(state, memory);
    if (ferror(memory) || fclose(memory) != 0)
        must(NULL);

    const pending_file out =
        is_stream(path) ? (pending_file){.descriptor = open(path, O_WRONLY)} : open_temporary(path);
    const bool written = out.descriptor >= 0 &&
                         store(out.descriptor, text, size, has_suffix(path, ".gz")) &&
                         (!out.temporary || rename(out.temporary, out.target) == 0);
    const int cause = errno;
    free(text);
    if (out.temporary)
        discard(out);
    if (!written)
        die(EXIT_WRONG, "--out: cannot write %s: %s", path, strerror(cause));
}
