/* A matrix with few diagonals as dense lines with no indices: element i of a line lies in stored row i. A
 * transposed or mirrored view reads the same lines at a shift.
 *
 * Compiled per: type, index.
 * Variants: BATCH = 5 9. */
#include "spmv_common.h"

enum {

    /* A set of diagonals is a hash table of offset + BIAS, where 0 is free, followed by its count. */
    SET_SLOTS = 61
};

#define BIAS 0x80000000u

ALWAYS_INLINE uint32_t next_slot(uint32_t slot)
{
    return slot + 1 < SET_SLOTS ? slot + 1 : 0;
}

ALWAYS_INLINE void add_to_own(LOCAL uint32_t *set, uint32_t key)
{
    for (uint32_t slot = key % SET_SLOTS, tries = 0; tries < SET_SLOTS; slot = next_slot(slot), tries++) {
        uint32_t held = ((volatile LOCAL uint32_t *)set)[slot];
        if (held == 0 && (held = compare_swap(set + slot, 0, key)) == 0)
            fetch_add(set + SET_SLOTS, 1);
        if (held == 0 || held == key)
            return;
    }
}

/* Adds the diagonals of the view's stored entries to `all`, and stops once they are too many. */
KERNEL(SPMV_THREADS)
void find_diagonals(int64_t rows, GLOBAL const idx *offsets, GLOBAL const idx *columns, int base, int view,
                    GLOBAL uint32_t *all)
{
    SHARED uint32_t own[SET_SLOTS + 1];
    volatile LOCAL const uint32_t *count = own + SET_SLOTS;
    if (thread_id() <= SET_SLOTS)
        own[thread_id()] = 0;
    block_sync();
    for (int64_t i = global_id(); i < rows && *count <= MAX_DIAGONALS; i += global_size())
        for (idx k = offsets[i] - base, end = offsets[i + 1] - base; k < end && *count <= MAX_DIAGONALS;
             k++) {
            const int64_t offset = columns[k] - base - i;
            if (is_in_view(view, offset))
                add_to_own(own, (uint32_t)offset + BIAS);
        }
    block_sync();
    if (thread_id() == 0 && *count > MAX_DIAGONALS)
        fetch_max(all + SET_SLOTS, *count);
    const uint32_t key = thread_id() < SET_SLOTS && *count <= MAX_DIAGONALS ? own[thread_id()] : 0;
    for (uint32_t slot = key % SET_SLOTS, tries = 0; key && tries < SET_SLOTS;
         slot = next_slot(slot), tries++) {
        uint32_t held = load_fresh(all + slot);
        if (held == 0 && (held = compare_swap(all + slot, 0, key)) == 0)
            fetch_add(all + SET_SLOTS, 1);
        if (held == 0 || held == key)
            break;
    }
}

/* Posts the set as a diagonal_list, in ascending order, and clears it. */
KERNEL(64) void post_diagonals(GLOBAL uint32_t *all, GLOBAL uint64_t *mailbox)
{
    SHARED uint32_t set[(SET_SLOTS + 4) / 4 * 4]; /* NVRTC reads it in whole vectors, even past its end. */
    const int me = thread_id();
    if (me <= SET_SLOTS)
        set[me] = fetch_swap(all + me, 0);
    block_sync();
    const int count = set[SET_SLOTS] <= MAX_DIAGONALS ? (int)set[SET_SLOTS] : 0;
    if (me < SET_SLOTS && set[me] && count) {
        int rank = 0;
        for (int slot = 0; slot < SET_SLOTS; slot++)
            rank += set[slot] && set[slot] < set[me];
        post(mailbox + 1 + rank, set[me] - BIAS);
    }
    if (me == 0 || (me > count && me <= MAX_DIAGONALS))
        post(mailbox + me, count);
}

KERNEL(SPMV_THREADS)
void fill_diagonals(int64_t rows, GLOBAL const idx *offsets, GLOBAL const idx *columns,
                    GLOBAL const scalar *RESTRICT values, int base, int view, diagonal_list list,
                    GLOBAL scalar *RESTRICT lines, int64_t pitch)
{
    SHARED int32_t diagonals[MAX_DIAGONALS];
    if (thread_id() < list.count)
        diagonals[thread_id()] = list.offsets[thread_id()];
    block_sync();
    FOR_EACH_THREAD(i, rows) {
        uint32_t filled = 0;
        int d = 0;
        for (idx k = offsets[i] - base, end = offsets[i + 1] - base; k < end; k++) {
            const int64_t offset = columns[k] - base - i;
            if (!is_in_view(view, offset))
                continue;
            while (diagonals[d] != offset)
                d += diagonals[d] < offset ? 1 : -1;
            scalar v = filled >> d & 1 ? add(lines[d * pitch + i], values[k]) : values[k];
            if (offset == 0 && (view & VIEW_HERMITIAN))
                v = make_scalar(real_part(v), 0);
            lines[d * pitch + i] = present(v);
            filled |= 1u << d;
        }
        for (d = 0; d < list.count; d++)
            if (!(filled >> d & 1))
                lines[d * pitch + i] = ABSENT;
    }
}

/* `rows` and `cols` are the view's. BATCH terms are in flight, and the registers allow no more blocks. */
KERNEL_FITTING(SPMV_THREADS, BATCH * sizeof(scalar) > 80   ? 2
                             : BATCH * sizeof(scalar) > 40 ? 4
                             : BATCH * sizeof(scalar) > 20 ? 6
                                                           : 8)
void multiply_diagonals(int rows, int cols, diagonal_list list, int view, GLOBAL const scalar *lines,
                        int64_t pitch, GLOBAL const scalar *x, int64_t x_stride, GLOBAL scalar *y,
                        int64_t y_stride, FACTOR(alpha), FACTOR(beta), int options)
{
    const int64_t i = block_in_sweep(options) * block_size() + thread_id();
    if (i >= rows)
        return;
    scalar sum = (view & VIEW_UNIT) && i < cols ? load_x(x, x_stride, i, options) : ZERO;
    /* The stored entries, then their images across the diagonal. */
    UNROLL
    for (int is_image = 0; is_image < 2; is_image++) {
        const bool counts =
            is_image ? view & (VIEW_TRANSPOSED | VIEW_SYMMETRIC | VIEW_HERMITIAN) : !(view & VIEW_TRANSPOSED);
        NO_UNROLL
        for (int done = 0; counts && done < list.count; done += BATCH) {
            scalar value[BATCH], factor[BATCH];
            UNROLL
            for (int u = 0; u < BATCH; u++) {
                const int offset = list.offsets[done + u];
                const uint32_t j = (uint32_t)(is_image ? i - offset : i + offset);
                const bool repeats = is_image && offset == 0 && !(view & VIEW_TRANSPOSED);
                value[u] = ABSENT;
                factor[u] = ZERO;
                if (done + u < list.count && j < (uint32_t)cols && !repeats) {
                    value[u] = load_scalar(lines + (done + u) * pitch + (is_image ? j : i), ALIGNED);
                    factor[u] = load_x(x, x_stride, j, options);
                }
            }
            UNROLL
            for (int u = 0; u < BATCH; u++)
                sum = is_absent(value[u])
                          ? sum
                          : mul_add(conj_if(is_image && (view & VIEW_HERMITIAN), value[u]), factor[u], sum);
        }
    }
    finish(FACTOR_VALUE(alpha), sum, FACTOR_VALUE(beta), y + i * y_stride, options);
}
