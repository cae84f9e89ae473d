#include "join/session.h"

bool sj_probe_session_init(sj_probe_session *session, const sj_table *table, const sj_spec *spec,
                           unsigned threads, bool marks_by_row, sj_arena *arena) {
    *session =
        (sj_probe_session){table, spec->rule, spec->count_only, .marks_by_row = marks_by_row};
    session->mark_count =
        marks_by_row ? spec->codec->sources[table->side].rows : table->value_count;
    return !sj_needs_marks(&spec->rule, table->side) ||
           sj_marks_init(&session->marks, session->mark_count, threads, arena);
}

sj_range sj_probe_session_segment(const sj_probe_session *session, size_t segment) {
    const sj_table *table = session->table;
    const size_t count = session->marks.bytes ? session->mark_count : 0;
    const size_t first_group = segment * table->segment_groups;
    if (count && table->groups && !session->marks_by_row)
        return (sj_range){first_group, first_group + table->key_counts[segment]};
    const unsigned bits = table->index.shape.segment_bits;
    return (sj_range){count * segment >> bits, count * (segment + 1) >> bits};
}

void sj_probe_session_clear(const sj_probe_session *session, size_t segment) {
    const sj_range range = sj_probe_session_segment(session, segment);
    sj_marks_clear(&session->marks, range.begin, range.end);
}
