#include "gather/naming.h"

#include <stdlib.h>

/* Every column that the result could have. Tables can be thousands of columns wide, so names are
 * found in a sorted copy of the list. */
typedef struct {
    sj_output_column *all, *sorted;
    size_t count;
    char *text;            /* room for the names that get a suffix */
    const char **suffixed; /* those names */
    size_t suffixed_count;
} listing;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const sj_output_column *)a)->name, ((const sj_output_column *)b)->name);
}

static void sort_names(const listing *self) {
    qsort(memcpy(self->sorted, self->all, self->count * sizeof *self->all), self->count,
          sizeof *self->all, compare_names);
}

/* Searches the first `count` of the sorted columns. */
static const sj_output_column *find(const listing *self, size_t count, const char *name) {
    return bsearch(&(sj_output_column){.name = name}, self->sorted, count, sizeof *self->sorted,
                   compare_names);
}

static bool is_repeated(const listing *self, const sj_output_column *found) {
    return (found > self->sorted && compare_names(found - 1, found) == 0) ||
           (found + 1 < self->sorted + self->count && compare_names(found + 1, found) == 0);
}

/* If the right column is a key with the name of its left partner, makes the two one column. That
 * column takes its values from the sides whose rows the join can emit alone. */
static bool merge_key(listing *self, const sj_named_table tables[2], size_t keys, sj_kind kind,
                      size_t right) {
    for (size_t key = 0; key < keys; key++) {
        sj_output_column *left = &self->all[tables[SJ_LEFT].keys[key]];
        if (tables[SJ_RIGHT].keys[key] != right ||
            strcmp(left->name, tables[SJ_RIGHT].names[right]) != 0)
            continue;
        if (kind == SJ_JOIN_RIGHT || kind == SJ_JOIN_FULL)
            left->from[SJ_RIGHT] = right;
        if (kind == SJ_JOIN_RIGHT)
            left->from[SJ_LEFT] = SJ_NO_COLUMN;
        return true;
    }
    return false;
}

static void list_all(listing *self, const sj_named_table tables[2], sj_kind kind, size_t keys,
                     const char *suffix) {
    for (size_t i = 0; i < tables[SJ_LEFT].count; i++)
        self->all[self->count++] =
            (sj_output_column){{i, SJ_NO_COLUMN}, .name = tables[SJ_LEFT].names[i]};
    sort_names(self);
    if (kind >= SJ_JOIN_SEMI)
        return;
    for (size_t i = 0; i < tables[SJ_RIGHT].count; i++) {
        const char *name = tables[SJ_RIGHT].names[i];
        if (merge_key(self, tables, keys, kind, i))
            continue;
        if (find(self, tables[SJ_LEFT].count, name)) {
            char *suffixed = self->text;
            self->text = stpcpy(stpcpy(suffixed, name), suffix) + 1;
            name = self->suffixed[self->suffixed_count++] = suffixed;
        }
        self->all[self->count++] = (sj_output_column){{SJ_NO_COLUMN, i}, .name = name};
    }
    sort_names(self);
}

static sj_status refuse_clash(const char *name, sj_error *error) {
    return sj_refuse(
        error, SJ_INVALID,
        "the result would have several columns named \"%s\"; choose another suffix, or "
        "rename one",
        name);
}

/* A table may repeat a name of its own, but a suffix must not make a name that is taken. */
static sj_status choose_all(const listing *self, sj_output_column *chosen, sj_error *error) {
    for (size_t i = 0; i < self->suffixed_count; i++)
        if (is_repeated(self, find(self, self->count, self->suffixed[i])))
            return refuse_clash(self->suffixed[i], error);
    memcpy(chosen, self->all, self->count * sizeof *chosen);
    return SJ_OK;
}

static sj_status choose_named(const listing *self, const char *const *names, size_t count,
                              sj_output_column *chosen, sj_error *error) {
    for (size_t i = 0; i < count; i++) {
        const sj_output_column *found = find(self, self->count, names[i]);
        if (found && is_repeated(self, found))
            return refuse_clash(names[i], error);
        if (found) {
            chosen[i] = *found;
            continue;
        }
        sj_refuse(error, SJ_INVALID, "the result has no column named \"%s\"; its columns are",
                  names[i]);
        for (size_t c = 0; c < self->count; c++)
            sj_error_append(error, "%s \"%s\"", c ? "," : "", self->all[c].name);
        return SJ_INVALID;
    }
    return SJ_OK;
}

sj_status sj_name_columns(const sj_named_table tables[2], sj_kind kind,
                          const sj_table_options *options, sj_output_column **columns,
                          size_t *count, sj_error *error) {
    const char *suffix = options->suffix ? options->suffix : "_right";
    const size_t most = tables[SJ_LEFT].count + tables[SJ_RIGHT].count;
    const size_t room = options->columns ? options->column_count : most;
    size_t text_bytes = 1;
    for (size_t i = 0; i < tables[SJ_RIGHT].count; i++)
        text_bytes += strlen(tables[SJ_RIGHT].names[i]) + strlen(suffix) + 1;
    /* One block holds the list that is returned, the listing's arrays, and the text. */
    *columns = malloc((room + 2 * most) * sizeof **columns + most * sizeof(char *) + text_bytes);
    if (!*columns)
        return sj_refuse(error, SJ_NO_MEMORY, "out of memory naming the result's columns");
    listing self = {.all = *columns + room, .sorted = *columns + room + most};
    self.suffixed = (const char **)(self.sorted + most);
    self.text = (char *)(self.suffixed + most);
    list_all(&self, tables, kind, options->keys, suffix);
    *count = options->columns ? options->column_count : self.count;
    return options->columns ? choose_named(&self, options->columns, *count, *columns, error)
                            : choose_all(&self, *columns, error);
}
