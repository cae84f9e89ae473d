#include "partition/reader.h"

/* A partition is cut into parts * stripes equal stripes, which are dealt to the parts in turn. The
 * rows left over at the end are split evenly, as one last stripe for each part. */
static size_t stripe_rows(const sj_partition *from) {
    return from->stripes ? from->length / from->parts / from->stripes : 0;
}

/* Where the share of part `part` in the left-over rows begins. */
static size_t remainder_start(const sj_partition *from, size_t part) {
    const size_t striped = stripe_rows(from) * from->parts * from->stripes;
    return striped + sj_part_start(from->length - striped, part, from->parts);
}

size_t sj_partition_rows(sj_partition partition) {
    if (partition.parts)
        return stripe_rows(&partition) * partition.stripes +
               remainder_start(&partition, partition.part + 1) -
               remainder_start(&partition, partition.part);
    size_t rows = 0;
    for (size_t i = 0; i < partition.count; i++)
        rows += partition.partitioners[i].lists[partition.destination].rows;
    return rows;
}

sj_partition sj_partition_part(sj_partition whole, uint32_t part, uint32_t parts, size_t stripes) {
    if (parts > 1) {
        whole.length = sj_partition_rows(whole);
        whole.part = part;
        whole.parts = parts;
        whole.stripes = (uint32_t)sj_min(stripes, whole.length / parts);
    }
    return whole;
}

sj_partition sj_partition_between(sj_partition whole, size_t begin, size_t end) {
    sj_partition_reader reader = {.partition = whole};
    for (sj_batch batch; sj_partition_read(&reader, &batch) && batch.rows[0] < end;) {
        if (batch.rows[batch.count - 1] < begin) {
            whole.first += batch.count;
            continue;
        }
        for (size_t i = 0; i < batch.count; i++) {
            whole.first += batch.rows[i] < begin;
            whole.length += batch.rows[i] >= begin && batch.rows[i] < end;
        }
    }
    whole.parts = 1;
    return whole;
}

/* Moves on to the next thread's list if the current one has ended. False after the last list. */
static bool find_block(sj_partition_reader *reader) {
    const sj_partition *from = &reader->partition;
    while (!reader->block && reader->next_list < from->count)
        reader->block = from->partitioners[reader->next_list++].lists[from->destination].first;
    return reader->block != NULL;
}

static void leave_block(sj_partition_reader *reader) {
    reader->block_start += reader->block->batch.count;
    reader->block = reader->block->next;
}

/* Reads on in the current stripe, to the end of the stripe or of the block. */
static bool read_part(sj_partition_reader *reader, sj_batch *batch) {
    const sj_partition *from = &reader->partition;
    for (; reader->at == reader->until; reader->stripe++) {
        if (reader->stripe > from->stripes)
            return false;
        const bool last = reader->stripe == from->stripes;
        reader->at =
            from->first + (last ? remainder_start(from, from->part)
                                : (reader->stripe * from->parts + from->part) * stripe_rows(from));
        reader->until = last ? from->first + remainder_start(from, from->part + 1)
                             : reader->at + stripe_rows(from);
    }
    while (find_block(reader) && reader->block_start + reader->block->batch.count <= reader->at)
        leave_block(reader);
    if (!reader->block)
        return false;
    const sj_batch *whole = &reader->block->batch;
    const size_t skipped = reader->at - reader->block_start;
    *batch = sj_batch_of(sj_advance(whole->codes, skipped, from->partitioners->width),
                         whole->rows + skipped,
                         sj_min(whole->count - skipped, reader->until - reader->at));
    reader->at += batch->count;
    return true;
}

bool sj_partition_read(sj_partition_reader *reader, sj_batch *batch) {
    if (reader->partition.parts)
        return read_part(reader, batch);
    if (!find_block(reader))
        return false;
    *batch = reader->block->batch;
    leave_block(reader);
    if (find_block(reader)) {
        batch->ahead = (sj_ahead){reader->block->batch.codes,
                                  reader->partition.partitioners->width + sizeof(uint32_t)};
        __builtin_prefetch(reader->block->next);
    }
    return true;
}
