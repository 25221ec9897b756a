/* plait stat */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "exact_sum.h"
#include "host_matrix.h"

/* The parts are scaled by a power of two that brings the largest near 1, so no square that matters is lost.
 */
static double frobenius_norm(const double *parts, int64_t count)
{
    double largest = 0;
    for (int64_t k = 0; k < count; k++)
        largest = fmax(largest, fabs(parts[k]));
    const int exponent = largest > 0 && isfinite(largest) ? ilogb(largest) : 0;
    exact_sum squares = {0};
    for (int64_t k = 0; k < count; k++) {
        const double x = scalbn(parts[k], -exponent);
        add_exactly(&squares, x * x);
    }
    return scalbn(sqrt(rounded_sum(squares)), exponent);
}

static void report_values(const host_matrix *m)
{
    const int per_entry = m->s.value_type == PLAIT_DOUBLE ? 1 : 2;
    const double *parts = m->s.values;
    exact_sum sums[2] = {0};
    for (int64_t k = 0; k < per_entry * m->s.entries; k++)
        add_exactly(&sums[k % per_entry], parts[k]);
    report_number("sum_re", rounded_sum(sums[0]), 17);
    report_number("sum_im", rounded_sum(sums[1]), 17);
    report_number("frobenius", frobenius_norm(parts, per_entry * m->s.entries), 17);
}

static void report_structure(const host_matrix *m)
{
    int64_t longest = 0, empty = 0, bandwidth = 0;
    for (int64_t i = 0; i < m->s.rows; i++) {
        const int64_t begin = row_start(m, i), end = row_start(m, i + 1);
        longest = end - begin > longest ? end - begin : longest;
        empty += begin == end;
        for (int64_t k = begin; k < end; k++)
            bandwidth = imaxabs(column_of(m, k) - i) > bandwidth ? imaxabs(column_of(m, k) - i) : bandwidth;
    }
    report_count("longest_row", longest);
    report_count("empty_rows", empty);
    report_count("bandwidth", bandwidth);
    report_count("zeros_on_diagonal", zeros_on_diagonal(m));
}

int stat_command(int argc, char **argv)
{
    static const char *const fields[] = {"", "real", "complex", "integer", "pattern"};
    static const char *const symmetries[] = {"", "general", "symmetric", "skew-symmetric", "hermitian"};
    const char *json = NULL, *device = NULL;
    const option_rule rules[] = {{"device", "SPEC", &device, "checked, but files are always read on the CPU"},
                                 JSON_OPTION(&json),
                                 {0}};
    const char *path =
        parse_arguments(argc, argv,
                        "Describes a Matrix Market file. Counts and sums are of the whole matrix: both\n"
                        "triangles of a symmetric one, with duplicates summed and stored zeros kept.",
                        rules, REQUIRED_FILE);
    if (device) {
        plait_queue *q;
        must(plait_queue_create(&q, device));
        plait_queue_destroy(q);
    }
    host_matrix m = read_host_matrix(path, PLAIT_NO_TYPE);
    begin_report(json);
    report_text("format", m.info.is_array ? "array" : "coordinate");
    report_text("field", fields[m.info.field]);
    report_text("symmetry", symmetries[m.info.symmetry]);
    report_count("rows", m.s.rows);
    report_count("cols", m.s.cols);
    report_count("entries", m.s.entries);
    report_structure(&m);
    report_values(&m);
    end_report();
    free_host_matrix(&m);
    return EXIT_SUCCESS;
}
