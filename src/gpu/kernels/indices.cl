/* The passes of ops/indices.h. */
#include "dialect.h"
#include "index_arrays.h"

KERNEL(INDEX_THREADS)
void copy_indices(GLOBAL void *from, int from_kind, GLOBAL void *to, int to_kind, int64_t count)
{
    for (int64_t k = global_id(); k < count; k += INDEX_ITEMS * global_size()) {
        int64_t values[INDEX_ITEMS];
        UNROLL
        for (int u = 0; u < INDEX_ITEMS; u++)
            values[u] = read_index(INDICES(from), min_of(k + u * global_size(), count - 1));
        UNROLL
        for (int u = 0; u < INDEX_ITEMS; u++)
            if (k + u * global_size() < count)
                write_index(INDICES(to), k + u * global_size(), values[u]);
    }
}

KERNEL(INDEX_THREADS)
void mark_rows(GLOBAL void *offsets, int offsets_kind, int64_t rows, int64_t count, GLOBAL void *marks)
{
    mark_rows_of(INDICES(offsets), rows, count, marks);
}

/* A search for each position, and below for each row, is as fast for any lengths of rows. */
KERNEL(INDEX_THREADS)
void expand_offsets(GLOBAL void *offsets, int offsets_kind, int64_t rows, GLOBAL void *marks, GLOBAL void *to,
                    int to_kind, int64_t count)
{
    const index_array marked = index_array_at(marks, offsets_kind & WIDE_KIND);
    FOR_EACH_THREAD(k, count) {
        range later_rows = {1, rows};
        if (marks) {
            later_rows.begin = read_index(marked, k / ROW_MARK_STEP) + 1;
            later_rows.end = read_index(marked, k / ROW_MARK_STEP + 1) + 1;
        }
        write_index(INDICES(to), k, first_at_least(INDICES(offsets), later_rows, k + 1) - 1);
    }
}

KERNEL(INDEX_THREADS)
void compress_indices(GLOBAL const uint32_t *gate, GLOBAL void *from, int from_kind, int64_t count,
                      GLOBAL void *offsets, int offsets_kind, int64_t rows)
{
    const range all = {0, count};
    if (gate && !*gate)
        return;
    FOR_EACH_THREAD(i, rows + 1)
        write_index(INDICES(offsets), i, first_at_least(INDICES(from), all, i));
}

/* Bytes are words of size 1. */
KERNEL(INDEX_THREADS)
void permute(GLOBAL void *order, int order_kind, int64_t count, int64_t words, int word_size,
             GLOBAL const void *from, GLOBAL void *to, int scatters)
{
    FOR_EACH_THREAD(own, count * words) {
        const int64_t k = words > 1 ? own / words : own,
                      other = own + (read_index(INDICES(order), k) - k) * words;
        const int64_t origin = scatters ? own : other, place = scatters ? other : own;
        if (word_size == 1)
            ((GLOBAL uint8_t *)to)[place] = ((GLOBAL const uint8_t *)from)[origin];
        else
            store_word(to, word_size, place, load_word(from, word_size, origin));
    }
}
