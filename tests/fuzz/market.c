/* The Matrix Market reader, on any bytes: it refuses them with a line and a printable message, or gives the
 * matrix that a plain reading gives, which then survives being written and read again. */
#include <complex.h>
#include <ctype.h>
#include <math.h>
#include <plait.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"

enum { SMALL_SIDE = 16, MACHINE_BYTES = 1 << 20 };

static plait_queue *q;
static char path[256];

/* The linker puts this in place of the library's own, so that vast matrices are refused. */
int64_t small_memory(void) __asm__("__wrap_physical_memory");
int64_t small_memory(void)
{
    return MACHINE_BYTES;
}

static void finish(void)
{
    unlink(path);
    plait_queue_destroy(q);
}

static void start(void)
{
    /* In memory, because the writer waits for a disk. */
    require(close(mkstemp(strcpy(path, "/dev/shm/plait-fuzz-XXXXXX"))) == 0);
    require(plait_queue_create(&q, "cpu") == PLAIT_OK && plait_queue_set(q, PLAIT_THREADS, 1) == PLAIT_OK);
    atexit(finish);
}

/* Blanks every comment, which takes the banner too, and respells Fortran's exponents. */
static char *numbers_of(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    require(text);
    bool in_comment = data[0] == 0xef;
    for (size_t i = 0; i < size; i++) {
        in_comment = data[i] == '%' || (in_comment && data[i] != '\n' && data[i] != '\r');
        text[i] = (char)(in_comment ? ' ' : tolower(data[i]) == 'd' ? 'e' : data[i]);
    }
    return text;
}

static double next_number(char **p)
{
    const char *start = *p;
    const double number = strtod(start, p);
    require(*p > start);
    return number;
}

static void add_entry(double complex a[][SMALL_SIDE], int64_t i, int64_t j, char **p,
                      const plait_file_info *info)
{
    require(i >= 0 && i < info->rows && j >= 0 && j < info->cols);
    double parts[2];
    parts[0] = info->field == PLAIT_FIELD_PATTERN ? 1 : next_number(p);
    parts[1] = info->field == PLAIT_FIELD_COMPLEX ? next_number(p) : 0;
    double complex z;
    memcpy(&z, parts, sizeof z);
    a[i][j] += z;
    if (i != j && info->symmetry != PLAIT_SYMMETRY_GENERAL)
        a[j][i] += info->symmetry == PLAIT_SYMMETRY_SKEW        ? -z
                   : info->symmetry == PLAIT_SYMMETRY_HERMITIAN ? conj(z)
                                                                : z;
}

static void read_plainly(double complex a[][SMALL_SIDE], char *p, const plait_file_info *info, bool is_vector)
{
    require(next_number(&p) == (double)info->rows && (is_vector || next_number(&p) == (double)info->cols));
    for (int64_t j = 0; info->is_array && j < info->cols; j++)
        for (int64_t i = 0; i < info->rows; i++)
            if (info->symmetry == PLAIT_SYMMETRY_GENERAL || i >= j + (info->symmetry == PLAIT_SYMMETRY_SKEW))
                add_entry(a, i, j, &p, info);
    for (int64_t left = info->is_array ? 0 : (int64_t)next_number(&p); left > 0; left--) {
        const int64_t i = (int64_t)next_number(&p) - 1, j = is_vector ? 0 : (int64_t)next_number(&p) - 1;
        add_entry(a, i, j, &p, info);
    }
    require(p[strspn(p, " \t\r\n")] == '\0');
}

static bool same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static void check_against_plain_reading(plait_storage s, const plait_file_info *info, const uint8_t *data,
                                        size_t size)
{
    double complex expected[SMALL_SIDE][SMALL_SIDE] = {{0}};
    size_t object = 0; /* The banner's second word starts after the first blank that follows a letter. */
    while (!isalpha(data[object]))
        object++;
    for (object += strlen("MatrixMarket"); isblank(data[object]);)
        object++;
    char *text = numbers_of(data, size);
    read_plainly(expected, text, info, tolower(data[object]) == 'v');
    free(text);
    const int32_t *offsets = s.offsets, *columns = s.col_indices;
    for (int64_t i = 0, k = 0; i < s.rows; i++) {
        for (int64_t j = 0; j < s.cols; j++) {
            const bool stored = k < offsets[i + 1] && columns[k] == j;
            const double complex z = !stored                        ? 0
                                     : s.value_type == PLAIT_DOUBLE ? ((double *)s.values)[k]
                                                                    : ((double complex *)s.values)[k];
            require(same_number(creal(z), creal(expected[i][j])) &&
                    same_number(cimag(z), cimag(expected[i][j])));
            k += stored;
        }
        require(k == offsets[i + 1]);
    }
}

static void check_round_trip(plait_sparse *a)
{
    const plait_storage s = plait_sparse_storage(a);
    plait_sparse *b;
    require(plait_write(q, plait_whole(a), path) == PLAIT_OK);
    const plait_status status = plait_read(q, &b, path, s.value_type, NULL);
    if (status == PLAIT_NO_MEMORY) /* It was just under the limit. */
        return;
    require(status == PLAIT_OK);
    const plait_storage t = plait_sparse_storage(b);
    require(t.rows == s.rows && t.cols == s.cols && t.entries == s.entries && t.index_type == s.index_type);
    require(memcmp(t.offsets, s.offsets, (size_t)(s.rows + 1) * plait_type_size(s.offset_type)) == 0);
    require(memcmp(t.col_indices, s.col_indices, (size_t)s.entries * plait_type_size(s.index_type)) == 0);
    const bool single = s.value_type == PLAIT_COMPLEX_FLOAT;
    for (int64_t k = 0; k < s.entries * (s.value_type == PLAIT_DOUBLE ? 1 : 2); k++)
        require(single ? same_number(((float *)s.values)[k], ((float *)t.values)[k])
                       : same_number(((double *)s.values)[k], ((double *)t.values)[k]));
    plait_sparse_destroy(b);
}

static void check_refusal(plait_status status)
{
    require(status == PLAIT_NO_MEMORY || (status == PLAIT_BAD_FILE && strstr(plait_message(), ", line ")));
    for (const char *p = plait_message(); *p; p++)
        require(*p >= ' ' && *p <= '~');
}

static void check_read(const uint8_t *data, size_t size, plait_type type)
{
    FILE *file = fopen(path, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    plait_sparse *a = NULL, *validated;
    plait_file_info info;
    const plait_status status = plait_read(q, &a, path, type, &info);
    require((status == PLAIT_OK) == (a != NULL));
    if (!a) {
        check_refusal(status);
        return;
    }
    plait_storage s = plait_sparse_storage(a);
    s.flags = 0;
    require(s.rows == info.rows && s.cols == info.cols && plait_sparse_create(q, &validated, s) == PLAIT_OK);
    plait_sparse_destroy(validated);
    const bool is_gzip = data[0] == 0x1f;
    if (type == PLAIT_NO_TYPE && !is_gzip && s.rows <= SMALL_SIDE && s.cols <= SMALL_SIDE)
        check_against_plain_reading(s, &info, data, size);
    check_round_trip(a);
    plait_sparse_destroy(a);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!q)
        start();
    check_read(data, size, PLAIT_NO_TYPE);
    check_read(data, size, PLAIT_COMPLEX_FLOAT);
    return 0;
}
