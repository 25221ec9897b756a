/* plait spy */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host_matrix.h"
#include "png.h"

enum {
    PNG_SIDE = 1024,
    TEXT_COLUMNS = 64,
    EXPECTED_CALLS = 1000,
    BLOCK_COLUMNS = 8,
    WHITE = 255,
    LIGHTEST = 170
};

typedef struct picture {
    int width, height;
    uint8_t *pixels;
} picture;

/* The pixels that line i of n covers: one, or several if there are fewer lines than pixels. */
static void pixels_of(int64_t i, int64_t n, int pixels, int *first, int *end)
{
    *first = (int)fmin((double)i * pixels / (double)n, pixels - 1);
    *end = (int)fmax((double)(i + 1) * pixels / (double)n, *first + 1);
}

/* Darker where entries are denser. The longer side has `side` pixels, and the shorter at least a sixteenth.
 */
static picture draw(const host_matrix *m, int side)
{
    const double longer = fmax(1, fmax((double)m->s.rows, (double)m->s.cols)), least = fmax(1, side / 16.0);
    picture p = {.width = (int)fmax(least, side * (double)m->s.cols / longer),
                 .height = (int)fmax(least, side * (double)m->s.rows / longer)};
    const int64_t count = (int64_t)p.width * p.height;
    int64_t *hits = must_alloc(count, sizeof *hits), most = 1;
    for (int64_t i = 0; i < m->s.rows; i++)
        for (int64_t k = row_start(m, i); k < row_start(m, i + 1); k++) {
            int top, bottom, left, right;
            pixels_of(i, m->s.rows, p.height, &top, &bottom);
            pixels_of(column_of(m, k), m->s.cols, p.width, &left, &right);
            for (int64_t y = top; y < bottom; y++)
                for (int x = left; x < right; x++)
                    most += ++hits[y * p.width + x] > most;
        }
    p.pixels = must_alloc(count, 1);
    for (int64_t k = 0; k < count; k++)
        p.pixels[k] =
            hits[k] ? (uint8_t)(LIGHTEST * (1 - log1p((double)hits[k]) / log1p((double)most))) : WHITE;
    free(hits);
    return p;
}

static void print_rule(const char *left, const char *right, int columns)
{
    fputs(left, stdout);
    for (int i = 0; i < columns; i++)
        fputs("─", stdout);
    puts(right);
}

/* In Braille characters, each of which holds 2 x 4 pixels. */
static void print_picture(picture p)
{
    static const int dots[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    print_rule("┌", "┐", (p.width + 1) / 2);
    for (int top = 0; top < p.height; top += 4) {
        fputs("│", stdout);
        for (int left = 0; left < p.width; left += 2) {
            int code = 0;
            for (int y = top; y < top + 4 && y < p.height; y++)
                for (int x = left; x < left + 2 && x < p.width; x++)
                    code |= p.pixels[y * p.width + x] == WHITE ? 0 : dots[y - top][x - left];
            printf("\xe2%c%c", 0xa0 | code >> 6, 0x80 | (code & 0x3f));
        }
        puts("│");
    }
    print_rule("└", "┘", (p.width + 1) / 2);
}

static int text_side(void)
{
    struct winsize window;
    const bool narrow = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 2 &&
                        window.ws_col < TEXT_COLUMNS + 2;
    return 2 * (narrow ? window.ws_col - 2 : TEXT_COLUMNS);
}

typedef struct trial {
    const char *name;
    uint32_t flags;
    plait_use use;
    bool optimized;
} trial;

/* Makes the call on `memory`, which has room for both its dense operands. */
static plait_status make_call(plait_queue *q, plait_sparse_view a, trial t, void *memory)
{
    const plait_storage s = plait_sparse_storage(a.matrix);
    const int64_t rows = t.flags & PLAIT_TRANSPOSED ? s.cols : s.rows, cols = s.rows + s.cols - rows;
    const plait_view both = plait_matrix(memory, s.value_type, rows + cols, t.use.columns, t.use.columns, 1);
    const plait_view x = plait_block(both, 0, 0, cols, both.cols),
                     y = plait_block(both, cols, 0, rows, both.cols);
    plait_status status = plait_fill(q, plait_real(0), both);
    if (status == PLAIT_OK && t.optimized)
        status = plait_optimize(q, a, t.use, EXPECTED_CALLS);
    if (status != PLAIT_OK)
        return status;
    return t.use.purpose == PLAIT_SOLVE ? plait_spsm(q, plait_real(1), a, x, y)
                                        : plait_spmm(q, plait_real(1), a, x, plait_real(0), y);
}

/* Reports the method that serves the call on a new copy of the matrix, or why none can. */
static void try_call(plait_queue *q, const host_matrix *m, trial t, bool json)
{
    const plait_type type = m->s.value_type;
    const plait_sparse_view a = plait_sparse_as(send_matrix(q, m, m->handle, type), t.flags);
    void *memory;
    plait_status status =
        plait_alloc(q, &memory, (size_t)((m->s.rows + m->s.cols) * t.use.columns) * plait_type_size(type));
    if (status == PLAIT_OK)
        status = make_call(q, a, t, memory);
    const char *method = status == PLAIT_OK ? plait_last_call(q)->method : "none",
               *why = status == PLAIT_OK ? plait_last_call(q)->why : plait_message();
    const int64_t kept = plait_sparse_plan_bytes(a.matrix);
    if (json) {
        report_item();
        report_text("call", t.name);
        report_text("method", method);
        report_text("why", why);
        report_count("kept_bytes", kept);
    } else {
        printf("%-28s%-12s%9" PRId64 "  %s\n", t.name, method, (kept + 1023) / 1024, why);
    }
    must(plait_free(q, memory));
    plait_sparse_destroy(a.matrix);
}

static void report_methods(plait_queue *q, const host_matrix *m, bool json)
{
    const trial trials[] = {
        {"spmv", 0, PLAIT_FOR_SPMV, false},
        {"spmv, optimized", 0, PLAIT_FOR_SPMV, true},
        {"spmv transposed, optimized", PLAIT_TRANSPOSED, PLAIT_FOR_SPMV, true},
        {"spmm, 8 columns, optimized", 0, PLAIT_FOR_SPMM(BLOCK_COLUMNS), true},
        {"spsv lower", PLAIT_LOWER, PLAIT_FOR_SPSV, false},
        {"spsv lower, optimized", PLAIT_LOWER, PLAIT_FOR_SPSV, true},
    };
    report_list("methods");
    for (size_t i = 0; i < sizeof trials / sizeof trials[0]; i++)
        if (trials[i].use.purpose != PLAIT_SOLVE || m->s.rows == m->s.cols)
            try_call(q, m, trials[i], json);
    end_list();
}

int spy_command(int argc, char **argv)
{
    const char *json = NULL, *device = "auto", *out = NULL, *size = NULL;
    const option_rule rules[] = {DEVICE_OPTION(&device),
                                 {"out", "FILE", &out, "draw into a PNG file instead"},
                                 {"size", "N", &size, "pixels along the longer side"},
                                 JSON_OPTION(&json),
                                 {0}};
    const char *path = parse_arguments(
        argc, argv, "Draws a matrix's pattern, and says which methods Plait chooses for it and why.", rules,
        REQUIRED_FILE);
    if (out && (strlen(out) < 4 || strcasecmp(out + strlen(out) - 4, ".png") != 0))
        quit(EXIT_USAGE, "--out is \"%s\", but the picture is a PNG: end its name with .png", out);
    check_output(out, path);
    const int side = size ? (int)number_option("size", size, 1, 8192) : out ? PNG_SIDE : text_side();
    plait_queue *q;
    must(plait_queue_create(&q, device));
    host_matrix m = read_host_matrix(path, PLAIT_NO_TYPE);
    const picture p = draw(&m, side);
    if (out)
        write_png(out, p.pixels, p.width, p.height);
    else if (!json)
        print_picture(p);
    free(p.pixels);

    begin_report(json);
    report_count("rows", m.s.rows);
    report_count("cols", m.s.cols);
    report_count("entries", m.s.entries);
    report_text("device", plait_queue_device(q)->name);
    report_count("optimized_for_calls", EXPECTED_CALLS);
    if (!json)
        printf("\n%-28s%-12s%9s  %s\n", "call", "method", "keeps KiB", "why");
    report_methods(q, &m, json);
    end_report();
    free_host_matrix(&m);
    plait_queue_destroy(q);
    return EXIT_SUCCESS;
}
