/* The entries of a Matrix Market file. Threads take turns at reading a chunk, parse their chunks side by
 * side, and deliver them in the file's order. So decompression overlaps parsing, and the first fault is the
 * one reported. */
#include <float.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "cpu/threads.h"
#include "io/market.h"

enum {
    MOST_PER_CHUNK = CHUNK_BYTES / 2 + 1,  /* A line has two bytes or more. */
    ENTRIES_PER_THREAD = CHUNK_BYTES / 16, /* About a chunk. */
    MAX_READERS = 16                       /* More only queue for the file. */
};

typedef struct chunk {
    int64_t lines, count;
    int64_t rows[MOST_PER_CHUNK], cols[MOST_PER_CHUNK];
    double values[2 * MOST_PER_CHUNK];
    char text[CHUNK_ROOM];
} chunk;

typedef struct reading {
    market_file *file;
    chunk *chunks; /* One for each thread. */
    pthread_mutex_t lock;
    int64_t taken;             /* Chunks, under the lock. */
    _Atomic int64_t delivered; /* The thread with the next chunk owns what follows. */
    _Atomic plait_status status;
    int64_t count;
    char message[256];
} reading;

static inline plait_status parse_index(const char **p, const char *name, int64_t size, int64_t *index)
{
    const char *end = parse_count(*p, index);
    if (!end && is_spent(*p))
        return fail(PLAIT_BAD_FILE, "the %s index is missing", name);
    if (!end)
        return fail(PLAIT_BAD_FILE, "the %s index \"%s\" is not a positive whole number", name,
                    word_at(*p).text);
    if (*index == 0)
        return fail(PLAIT_BAD_FILE, "the %s index is 0, but indices start at 1", name);
    if (*index > size)
        return fail(PLAIT_BAD_FILE, "the %s index %s is out of range: there are %" PRId64 " %ss", name,
                    word_at(*p).text, size, name);
    --*index;
    *p = skip_blanks(end);
    return PLAIT_OK;
}

static inline plait_status parse_value(const char **p, const char *name, bool single, double *value)
{
    const char *end = parse_decimal(*p, value);
    if (end && ends_word(*end) && !(single && isinf((float)*value) && !isinf(*value))) {
        *p = skip_blanks(end);
        return PLAIT_OK;
    }
    if (is_spent(*p))
        return fail(PLAIT_BAD_FILE, "the %s is missing", name);
    if ((end && ends_word(*end)) || (!end && isinf(*value)))
        return fail(PLAIT_BAD_FILE, "the %s %s is too large for a %s", name, word_at(*p).text,
                    single ? "float" : "double");
    return fail(PLAIT_BAD_FILE, "the %s \"%s\" is not a number%s", name, word_at(*p).text,
                end && *end == ',' ? ": use a point for decimals, and spaces between fields" : "");
}

static inline plait_status parse_entry(const market_file *f, const char **p, chunk *c)
{
    const plait_file_info *info = &f->info;
    const bool single = real_type_of(f->entries.value_type) == PLAIT_FLOAT;
    int64_t *row = &c->rows[c->count], *col = &c->cols[c->count];
    double *value = &c->values[2 * c->count];
    *row = *col = 0;
    value[0] = 1;
    value[1] = 0;
    if (!info->is_array)
        TRY(parse_index(p, "row", info->rows, row));
    if (!info->is_array && !f->is_vector)
        TRY(parse_index(p, "column", info->cols, col));
    if (info->field != PLAIT_FIELD_PATTERN)
        TRY(parse_value(p, "value", single, &value[0]));
    if (info->field == PLAIT_FIELD_COMPLEX)
        TRY(parse_value(p, "imaginary part", single, &value[1]));
    if (!is_spent(*p))
        return fail(PLAIT_BAD_FILE, "\"%s\" follows a whole %s entry", word_at(*p).text,
                    field_words[info->field]);
    if (info->symmetry == PLAIT_SYMMETRY_SKEW && !info->is_array && *row == *col &&
        (value[0] != 0 || value[1] != 0))
        return fail(PLAIT_BAD_FILE, "a skew-symmetric matrix has a diagonal entry that is not zero");
    return PLAIT_OK;
}

/* An index of at most seven digits, which is in range; null for anything else. No branch depends on its
 * length.
 */
static inline const char *parse_short_index(const char *p, int64_t size, int64_t *index)
{
    const uint64_t digits = load_digits(p), others = other_bytes(digits);
    if (others == 0 || others & 0x80)
        return NULL;
    const int length = __builtin_ctzll(others) / 8;
    *index = (int64_t)join_digits(digits << (64 - 8 * length)) - 1;
    return *index >= 0 && *index < size ? p + length : NULL;
}

/* A line as programs write it: two short indices and any value, one space apart, and then LF. Returns the
 * next line, or null to leave this one to parse_entry. */
static inline const char *parse_tidy_line(const char *p, const plait_file_info *info, int parts,
                                          double largest, chunk *c, int64_t k)
{
    p = parse_short_index(p, info->rows, &c->rows[k]);
    p = p && *p == ' ' ? parse_short_index(p + 1, info->cols, &c->cols[k]) : NULL;
    double *value = &c->values[2 * k];
    value[0] = 1;
    value[1] = 0;
    for (int i = 0; p && i < parts; i++) {
        p = *p == ' ' ? parse_decimal(p + 1, &value[i]) : NULL;
        p = fabs(value[i]) <= largest ? p : NULL;
    }
    return p && *p == '\n' ? p + 1 : NULL;
}

/* Parses the tidy lines that a chunk starts with, which in most files are all. Zeros follow the last. */
static const char *parse_tidy_lines(const market_file *f, const char *p, chunk *c, int64_t room)
{
    const plait_file_info info = f->info;
    if (info.is_array || f->is_vector || info.symmetry == PLAIT_SYMMETRY_SKEW)
        return p;
    const int parts = info.field == PLAIT_FIELD_PATTERN ? 0 : info.field == PLAIT_FIELD_COMPLEX ? 2 : 1;
    const double largest = real_type_of(f->entries.value_type) == PLAIT_FLOAT ? FLT_MAX : DBL_MAX;
    int64_t k = c->count;
    for (const char *next; k < room && (next = parse_tidy_line(p, &info, parts, largest, c, k)); k++)
        p = next;
    c->lines += k - c->count;
    c->count = k;
    return p;
}

/* Parses at most `room` entries. On failure, c->lines counts the lines before the fault. */
static plait_status parse_chunk(const market_file *f, chunk *c, int64_t bytes, int64_t room)
{
    c->lines = c->count = 0;
    for (const char *p = parse_tidy_lines(f, c->text, c, room); p < c->text + bytes;
         p = next_line(p), c->lines++) {
        p = skip_blanks(p);
        if (is_spent(p))
            continue;
        if (c->count == room)
            return fail(PLAIT_BAD_FILE, "there are more entries than the %" PRId64 " declared",
                        f->info.listed);
        TRY(parse_entry(f, &p, c));
        c->count++;
    }
    return PLAIT_OK;
}

static void store_indices(void *array, bool wide, int64_t at, const int64_t *from, int64_t count)
{
    if (wide)
        memcpy((int64_t *)array + at, from, (size_t)count * sizeof *from);
    for (int64_t k = 0; !wide && k < count; k++)
        ((int32_t *)array)[at + k] = (int32_t)from[k];
}

static void store_chunk(const plait_storage *s, int64_t at, const chunk *c)
{
    store_indices(s->row_indices, s->index_type == PLAIT_INT64, at, c->rows, c->count);
    store_indices(s->col_indices, s->index_type == PLAIT_INT64, at, c->cols, c->count);
    const int parts = is_complex(s->value_type) ? 2 : 1, stride = 2 / parts;
    if (real_type_of(s->value_type) == PLAIT_DOUBLE)
        for (int64_t k = 0; k < parts * c->count; k++)
            ((double *)s->values)[parts * at + k] = c->values[stride * k];
    else
        for (int64_t k = 0; k < parts * c->count; k++)
            ((float *)s->values)[parts * at + k] = (float)c->values[stride * k];
}

/* In this chunk's turn: accounts for it, and says where its entries go; -1 if the reading has failed. */
static int64_t deliver(reading *r, chunk *c, int64_t bytes, plait_status status)
{
    market_file *f = r->file;
    if (r->status != PLAIT_OK)
        return -1;
    const int64_t at = r->count, room = f->info.listed - at;
    if (bytes > 0 && c->count + (status != PLAIT_OK) > room)
        status = parse_chunk(f, c, bytes, room);
    f->line += c->lines;
    r->count += c->count;
    if (status == PLAIT_OK)
        return at;
    snprintf(r->message, sizeof r->message, "%s", plait_message());
    r->status = status;
    return -1;
}

static void read_chunks(void *context, int part, int parts)
{
    (void)parts;
    reading *r = context;
    chunk *c = &r->chunks[part];
    for (int64_t bytes = 1; bytes > 0 && r->status == PLAIT_OK;) {
        c->lines = c->count = bytes = 0;
        pthread_mutex_lock(&r->lock);
        const int64_t ticket = r->taken++;
        plait_status status = next_chunk(&r->file->source, c->text, &bytes);
        pthread_mutex_unlock(&r->lock);
        if (status == PLAIT_OK)
            status = parse_chunk(r->file, c, bytes, MOST_PER_CHUNK);
        while (r->delivered != ticket)
            sched_yield();
        const int64_t at = deliver(r, c, bytes, status);
        r->delivered++;
        if (at >= 0)
            store_chunk(&r->file->entries, at, c);
    }
}

plait_status read_entries(plait_queue *q, market_file *f)
{
    reading r = {.file = f, .lock = PTHREAD_MUTEX_INITIALIZER};
    const int threads = (int)min_of(threads_for(q, f->info.listed, ENTRIES_PER_THREAD), MAX_READERS);
    TRY(device_alloc(q, &r.chunks, threads, sizeof *r.chunks));
    run_parts(threads, read_chunks, &r);
    device_free(q, r.chunks);
    if (r.status != PLAIT_OK)
        return fail(r.status, "%s", r.message);
    f->line--;
    if (r.count < f->info.listed)
        return fail(PLAIT_BAD_FILE,
                    "there are fewer entries than declared: the file ends after %" PRId64 " of %" PRId64,
                    r.count, f->info.listed);
    f->entries.entries = r.count;
    return PLAIT_OK;
}
