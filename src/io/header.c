/* The banner and the size line of a Matrix Market file. */
#include <stdlib.h>
#include <string.h>

#include "io/market.h"

const char *const field_words[5] = {NULL, "real", "complex", "integer", "pattern"};
const char *const symmetry_words[5] = {NULL, "general", "symmetric", "skew-symmetric", "hermitian"};

/* Steps over `word`, in either case, if it comes next. */
static bool take_word(const char **p, const char *word)
{
    const char *at = skip_blanks(*p);
    for (; *word; word++, at++)
        if ((*at >= 'A' && *at <= 'Z' ? *at + 'a' - 'A' : *at) != *word)
            return false;
    if (!ends_word(*at))
        return false;
    *p = at;
    return true;
}

/* The index of the word that comes next, or 0. */
static int take_one_of(const char **p, const char *const words[5])
{
    for (int i = 1; i < 5; i++)
        if (take_word(p, words[i]))
            return i;
    return 0;
}

static plait_status refuse_word(const char *p, const char *choices)
{
    return fail(PLAIT_BAD_FILE, "the banner has \"%s\" where it needs %s", word_at(skip_blanks(p)).text,
                choices);
}

/* For a file with no banner: improves the message if it is of a kind that people take for Matrix Market. */
static plait_status refuse_other_kinds(const char *text, int64_t bytes)
{
    static const char wide[] = "UTF-16 or UTF-32 text: save it as UTF-8 or ASCII";
    static const struct {
        int at, length;
        const char *mark, *kind;
    } kinds[] = {{0, 2, "\xff\xfe", wide},
                 {0, 2, "\xfe\xff", wide},
                 {0, 4, "\0\0\xfe\xff", wide},
                 {0, 2, "%\0", wide},
                 {0, 2, "\0%", wide},
                 {257, 5, "ustar", "a tar archive: unpack it, and give the .mtx file inside"},
                 {0, 4, "PK\3\4", "a zip archive: unpack it, and give the .mtx file inside"},
                 {0, 3, "BZh", "compressed with bzip2: unpack it, since only gzip is read"},
                 {0, 5, "\3757zXZ", "compressed with xz: unpack it, since only gzip is read"},
                 {0, 4, "\x28\xb5\x2f\xfd", "compressed with zstd: unpack it, since only gzip is read"},
                 {0, 7, "MATLAB ", "a MATLAB file: save the matrix in Matrix Market format"}};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].at + kinds[i].length <= bytes &&
            memcmp(text + kinds[i].at, kinds[i].mark, (size_t)kinds[i].length) == 0)
            return fail(PLAIT_BAD_FILE, "the file is %s", kinds[i].kind);
    return PLAIT_BAD_FILE;
}

static plait_status parse_banner(market_file *f, const char *p)
{
    plait_file_info *info = &f->info;
    const char *start = p;
    p += strspn(p, "%");
    if (p == start || !take_word(&p, "matrixmarket"))
        return fail(PLAIT_BAD_FILE,
                    "this is no Matrix Market file: it starts with \"%s\", not a banner such as "
                    "\"%%%%MatrixMarket matrix coordinate real general\"",
                    word_at(start).text);
    f->is_vector = take_word(&p, "vector");
    if (!f->is_vector && !take_word(&p, "matrix"))
        return refuse_word(p, "matrix or vector");
    info->is_array = take_word(&p, "array");
    if (!info->is_array && !take_word(&p, "coordinate"))
        return refuse_word(p, "coordinate or array");
    if (take_word(&p, "double"))
        info->field = PLAIT_FIELD_REAL;
    else if (take_word(&p, "unsigned-integer"))
        info->field = PLAIT_FIELD_INTEGER;
    else
        info->field = take_one_of(&p, field_words);
    if (!info->field || (info->field == PLAIT_FIELD_PATTERN && info->is_array))
        return refuse_word(p, "real, complex, integer or, in a coordinate file, pattern");
    info->symmetry = take_one_of(&p, symmetry_words);
    if (!info->symmetry)
        return refuse_word(p, "general, symmetric, skew-symmetric or hermitian");
    return PLAIT_OK;
}

static plait_status count_array(plait_file_info *info)
{
    if (__builtin_mul_overflow(info->rows, info->cols, &info->listed) || info->listed > INT64_MAX / 2)
        return fail(PLAIT_BAD_FILE, "no file holds %" PRId64 " x %" PRId64 " values", info->rows, info->cols);
    if (info->symmetry != PLAIT_SYMMETRY_GENERAL)
        info->listed =
            (info->listed + (info->symmetry == PLAIT_SYMMETRY_SKEW ? -info->rows : info->rows)) / 2;
    return PLAIT_OK;
}

static plait_status parse_sizes(market_file *f, const char *p)
{
    plait_file_info *info = &f->info;
    int64_t *const sizes[] = {&info->rows, f->is_vector ? NULL : &info->cols,
                              info->is_array ? NULL : &info->listed};
    static const char *const names[] = {"rows", "columns", "entries"};
    info->cols = 1;
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        if (!sizes[i])
            continue;
        const char *end = parse_count(p, sizes[i]);
        if (!end)
            return fail(PLAIT_BAD_FILE, "the size line has \"%s\" where it needs the number of %s",
                        word_at(p).text, names[i]);
        if (*sizes[i] > INT64_MAX / 256)
            return fail(PLAIT_BAD_FILE, "no memory holds %s %s", word_at(p).text, names[i]);
        p = skip_blanks(end);
    }
    if (!is_spent(p))
        return fail(PLAIT_BAD_FILE, "the size line has \"%s\" after its last number", word_at(p).text);
    if (info->symmetry != PLAIT_SYMMETRY_GENERAL && info->rows != info->cols)
        return fail(PLAIT_BAD_FILE, "the matrix is %s but not square: %" PRId64 " x %" PRId64,
                    symmetry_words[info->symmetry], info->rows, info->cols);
    return info->is_array ? count_array(info) : PLAIT_OK;
}

static plait_status read_header_through(market_file *f, char *text)
{
    for (int64_t bytes = 1; bytes > 0;) {
        TRY(next_chunk(&f->source, text, &bytes));
        const char *p = text, *end = text + bytes;
        if (f->line == 1 && strncmp(p, "\xef\xbb\xbf", 3) == 0) /* A byte-order mark. */
            p += 3;
        for (; p < end; f->line++) {
            const char *first = skip_blanks(p);
            p = next_line(first);
            if (!f->info.symmetry && !is_line_end(*first)) {
                if (parse_banner(f, first) != PLAIT_OK)
                    return refuse_other_kinds(text, bytes);
            } else if (!is_spent(first)) {
                put_back(&f->source, p, end - p);
                TRY(parse_sizes(f, first));
                f->line++;
                return PLAIT_OK;
            }
        }
    }
    return fail(PLAIT_BAD_FILE, f->info.symmetry ? "the size line is missing" : "the file is empty");
}

plait_status read_header(market_file *f)
{
    char *text;
    TRY(host_alloc(&text, CHUNK_ROOM));
    f->line = 1;
    const plait_status status = read_header_through(f, text);
    free(text);
    return status;
}
