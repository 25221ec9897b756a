/* Moves whole runs of a rectangle that is being transposed in place; ops/transpose.h describes the grid. A
 * group of RUN_LANES threads moves one piece of a run. The shorter side of a matrix is far below 2^27, so
 * slot numbers fit 32 bits.
 * Compiled per: type. */
#include "dialect.h"

#include "transpose_sizes.h"

enum { EACH = RUN_ELEMENTS(sizeof(scalar)), AHEAD = 4 };

/* One thread's share of any run. */
typedef struct share {
    int64_t pitch, run, offset;
    uint32_t panels, item;
} share;

typedef struct held {
    scalar at[EACH];
} held;

ALWAYS_INLINE share share_of(int64_t thread, uint32_t panels, int64_t pitch, int64_t run, int64_t pieces)
{
    const int64_t group = thread / RUN_LANES;
    share s;
    s.item = (group | pieces) <= UINT32_MAX ? (uint32_t)group / (uint32_t)pieces : (uint32_t)(group / pieces);
    s.offset = (group - s.item * pieces) * RUN_LANES * EACH + thread % RUN_LANES;
    s.pitch = pitch;
    s.run = run;
    s.panels = panels;
    return s;
}

ALWAYS_INLINE GLOBAL scalar *slot_at(GLOBAL scalar *data, share s, uint32_t slot)
{
    return data + slot / s.panels * s.pitch + slot % s.panels * s.run;
}

ALWAYS_INLINE held take(GLOBAL const scalar *run, share s)
{
    held h;
    UNROLL
    for (int e = 0; e < EACH; e++)
        h.at[e] = s.offset + e * RUN_LANES < s.run ? run[s.offset + e * RUN_LANES] : ZERO;
    return h;
}

ALWAYS_INLINE void put(GLOBAL scalar *run, share s, held h)
{
    UNROLL
    for (int e = 0; e < EACH; e++)
        if (s.offset + e * RUN_LANES < s.run)
            run[s.offset + e * RUN_LANES] = h.at[e];
}

KERNEL(TRANSPOSE_THREADS)
void move_runs(uint32_t lines, uint32_t panels, int64_t pitch, int64_t run, int64_t pieces,
               GLOBAL scalar *data, GLOBAL scalar *buffer, uint32_t panel, int to_slots)
{
    FOR_EACH_THREAD(thread, lines * pieces * RUN_LANES) {
        const share s = share_of(thread, panels, pitch, run, pieces);
        GLOBAL scalar *slot = slot_at(data, s, panel * lines + s.item), *kept = buffer + s.item * run;
        put(to_slots ? slot : kept, s, take(to_slots ? kept : slot, s));
    }
}

ALWAYS_INLINE uint32_t source_of(uint32_t slot, uint32_t width, uint32_t height)
{
    return slot % width * height + slot / width;
}

/* The first `lines` slots have copies in the buffer, so they cut the cycles into chains that are independent.
 * A cycle through none of them is turned from its least slot. leaders[0] counts those, and they follow it. */
KERNEL(TRANSPOSE_THREADS)
void find_leaders(uint32_t lines, uint32_t panels, uint32_t width, GLOBAL uint32_t *leaders)
{
    const uint32_t height = lines + panels - width;
    FOR_EACH_THREAD(i, (int64_t)lines * (panels - 1)) {
        const uint32_t slot = lines + (uint32_t)i, source = source_of(slot, width, height);
        uint32_t other = source;
        while (other > slot)
            other = source_of(other, width, height);
        if (other == slot && source != slot)
            leaders[1 + fetch_add(leaders, 1)] = slot;
    }
}

KERNEL(RUN_THREADS)
void permute_runs(uint32_t lines, uint32_t panels, int64_t pitch, int64_t run, int64_t pieces,
                  GLOBAL scalar *data, GLOBAL const scalar *buffer, uint32_t width,
                  GLOBAL const uint32_t *leaders)
{
    const uint32_t height = lines + panels - width, cycles = leaders[0];
    FOR_EACH_THREAD(thread,
                    (cycles + lines) * pieces * RUN_LANES) { /* Cycles may be long, so they go first. */
        const share s = share_of(thread, panels, pitch, run, pieces);
        const uint32_t first = s.item < cycles ? leaders[1 + s.item] : s.item - cycles;
        uint32_t source = source_of(first, width, height);
        GLOBAL scalar *slot = slot_at(data, s, first);
        const held own = take(slot, s);
        while (source != first && source >= lines) { /* Loads go ahead of stores, to overlap their latency. */
            GLOBAL scalar *sources[AHEAD];
            held values[AHEAD];
            UNROLL
            for (int k = 0; k < AHEAD; k++) {
                sources[k] = source != first && source >= lines ? slot_at(data, s, source) : 0;
                if (sources[k]) {
                    values[k] = take(sources[k], s);
                    source = source_of(source, width, height);
                }
            }
            UNROLL
            for (int k = 0; k < AHEAD; k++)
                if (sources[k]) {
                    put(slot, s, values[k]);
                    slot = sources[k];
                }
        }
        put(slot, s, source == first ? own : take(buffer + source * run, s));
    }
}
