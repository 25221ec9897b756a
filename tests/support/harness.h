/* What every test program shares: its queue, assertions, random numbers, and memory that frees itself.
 *
 *     int main(int argc, char **argv)
 *     {
 *         const struct CMUnitTest tests[] = {TEST(rows_may_be_unsorted), ...};
 *         return RUN_TESTS(tests, argc, argv);
 *     }
 *
 * The program runs on PLAIT_DEVICE, or the CPU. An argument such as "rows_*" picks tests by name. */
#ifndef SUPPORT_HARNESS_H
#define SUPPORT_HARNESS_H

#include <complex.h>
#include <math.h>
#include <plait.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
enum { EXIT_SKIPPED = 77 };

/* Each test starts with a new queue, which has three threads on the CPU, and with the same random seed. */
extern plait_queue *queue;

#define DEFINE_TEST(name) static void name(void **state __attribute__((unused)))
#define TEST(name) cmocka_unit_test_setup_teardown(name, start_test, finish_test)
#define RUN_TESTS(tests, argc, argv) \
    (prepare_tests(argc, argv), cmocka_run_group_tests(tests, NULL, NULL) != 0)
void prepare_tests(int argc, char **argv);
int start_test(void **state);
int finish_test(void **state);

bool is_cpu(void);
/* A GPU runtime on a CPU, where kernels compile and run slowly. */
bool is_emulated_gpu(void);

/* Set by the property test. Fixtures then draw their alignment and padding, and a walk draws its methods. */
extern bool draws_details;

/* ---- Assertions ---- */

/* Names the case at hand. A failure prints it, and the method that served last. */
__attribute__((format(printf, 1, 2))) void describe_case(const char *format, ...);
__attribute__((format(printf, 3, 4), noreturn)) void fail_at(const char *file, int line, const char *format,
                                                             ...);

#define fail_test(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define assert_ok(call) assert_status_at(__FILE__, __LINE__, call, PLAIT_OK, "")
/* The call returns `status`, and its message contains `words`. */
#define assert_refused(call, status, words) assert_status_at(__FILE__, __LINE__, call, status, words)
void assert_status_at(const char *file, int line, plait_status actual, plait_status expected,
                      const char *words);

/* Runs its body under Plait's own choice of method, then once for each method that calls in the body offer:
 *
 *     for (method_walk w = {0}; next_method(&w);) { make fresh operands; call; compare; }
 */
typedef struct method_walk {
    int done, count;
    char lists[48][96];
} method_walk;
bool next_method(method_walk *w);

/* ---- Numbers. The oracle computes in double complex, whatever the type under test. ---- */

typedef double complex number;

extern const plait_type all_types[4];
bool type_is_complex(plait_type type);
plait_type type_real_part(plait_type type);
double type_epsilon(plait_type type);
char type_letter(plait_type type);

/* re + im i, exact for Inf and NaN too. */
number number_of(double re, double im);
/* z as the type would hold it. */
number rounded_to(plait_type type, number z);
/* Element i of a host array of any type, the integers included. */
number load_element(const void *array, plait_type type, int64_t i);
void store_element(void *array, plait_type type, int64_t i, number z);

void seed_random(uint64_t seed);
/* From 0 to n - 1. */
int64_t random_below(int64_t n);
/* Parts in (-1, 1), which the type holds exactly. */
number random_number(plait_type type);

/* z by value, on the host or on the device, as `location` says. */
plait_scalar scalar_at(plait_location location, plait_type type, number z);
/* Often 0, 1 or real, which have paths of their own. */
number random_factor(plait_type type);
/* z in a random location, and perhaps in the real type if it is real. */
plait_scalar scalar_anywhere(plait_type type, number z);
/* A poisoned place for a result, and what it holds now. */
plait_scalar result_place(plait_location location, plait_type type);
number result_in(plait_scalar place);

/* ---- Fixtures live until the test ends, or until free_fixtures. ---- */

/* Zeroed host memory. */
void *host_array(int64_t count, size_t size);
/* A copy on the device, placed one element past an aligned address. Null if it is empty. */
void *device_copy(const void *host, int64_t count, size_t size);
/* Device memory of which a test touches little. It skips the test if the device has too little. */
void *vast_array(int64_t count, size_t size);
/* A host copy of device memory. */
void *host_copy(const void *device, int64_t count, size_t size);
/* Makes a matrix a fixture. */
plait_sparse *keep_matrix(plait_sparse *a);

/* Frees the fixtures made since the mark, so that a long loop stays small. */
int fixture_mark(void);
void free_fixtures(int mark);

#endif
