/* Runs the chosen races: for each type and index width, on each input in turn. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "bench.h"
#include "harness.h"

enum { MAX_RACES = 256 };

static const race *all_races[MAX_RACES];
static int race_count;

/* Kept in the order of their names, so that a run does not depend on the linker. */
void add_races(const race *list, int count)
{
    for (int i = 0; i < count && race_count < MAX_RACES; i++) {
        int at = race_count++;
        for (; at > 0 && strcmp(all_races[at - 1]->name, list[i].name) > 0; at--)
            all_races[at] = all_races[at - 1];
        all_races[at] = &list[i];
    }
}

static void list_races(void)
{
    puts("races (* runs by default):");
    for (int i = 0; i < race_count; i++) {
        const race *r = all_races[i];
        printf("%c %-24s %s%s%s\n", r->flags & HEADLINE ? '*' : ' ', r->name, r->title,
               r->flags & CPU_ONLY ? " (CPU)" : "", r->flags & GPU_ONLY ? " (GPU)" : "");
    }
    puts("families:");
    for (int i = 0; family_name(i); i++)
        printf("%c %s\n", find_family(i, NULL) ? '*' : ' ', family_name(i));
}

static bool is_chosen(const harness *h, const race *r, bool on_matrices)
{
    const options *o = &h->options;
    if (r->flags & (h->b.on_cpu ? GPU_ONLY : CPU_ONLY) || on_matrices != !!(r->flags & ON_MATRICES))
        return false;
    return o->races ? matches(o->races, r->name) : r->flags & HEADLINE && (on_matrices || !o->file_count);
}

static bool any_chosen(const harness *h, bool on_matrices)
{
    for (int i = 0; i < race_count; i++)
        if (is_chosen(h, all_races[i], on_matrices))
            return true;
    return false;
}

/* In the first cache, in the last, and far beyond it; on a GPU, bound by latency, in cache and beyond. */
static double entries_of(const bench *b, size_class size)
{
    static const double cpu[] = {1e4, 3e5, 2e7}, gpu[] = {1e5, 2e6, 4e7};
    return b->on_cpu ? cpu[size] : gpu[size];
}

/* `size` is a class, or a count of entries that goes with the nearest class. */
static void set_size(bench *b, double size)
{
    const double entries = size < SIZE_CLASSES ? entries_of(b, (size_class)size) : size;
    b->entries = (int64_t)entries;
    b->size = SMALL;
    while (b->size < LARGE && entries * entries > entries_of(b, b->size) * entries_of(b, b->size + 1))
        b->size++;
}

static void run_race(harness *h, const race *r)
{
    begin_run(h, r);
    if (!setjmp(h->abandon))
        r->run(&h->b);
    end_run(h);
}

static void run_races(harness *h)
{
    const matrix *file = h->source.file;
    for (int i = 0; i < race_count; i++) {
        const race *r = all_races[i];
        if (is_chosen(h, r, h->source.name) && !(file && r->flags & SQUARE_ONLY && file->rows != file->cols))
            run_race(h, r);
    }
    release_to(h, &h->source_stack, 0);
}

static void run_file(harness *h, const char *path)
{
    const char *slash = strrchr(path, '/');
    h->source = (source){.name = slash ? slash + 1 : path};
    h->row.race = NULL;
    h->stack = &h->source_stack;
    if (setjmp(h->abandon)) {
        release_to(h, &h->source_stack, 0);
        return;
    }
    h->source.file = read_matrix(&h->b, path);
    set_size(&h->b, fmax((double)h->source.file->entries, SIZE_CLASSES));
    run_races(h);
}

static void run_inputs(harness *h)
{
    const options *o = &h->options;
    for (int i = 0; i < o->file_count && any_chosen(h, true); i++)
        run_file(h, o->files[i]);
    for (int size = 0; size < o->size_count; size++) {
        set_size(&h->b, o->sizes[size]);
        /* Large matrices take most of the time, so the default run makes do with three unlike ones. */
        const bool brief = !o->races && !o->families && h->b.size == LARGE;
        const char *families = brief ? "stencil-3d,mesh,power-law" : o->families;
        for (int i = 0; family_name(i) && (o->families || !o->file_count); i++) {
            h->source = (source){.name = family_name(i), .family = find_family(i, families)};
            if (h->source.family)
                run_races(h);
        }
        h->source = (source){0};
        run_races(h);
    }
}

static void run_everything(harness *h)
{
    static const float single_one[2] = {1};
    static const double double_one[2] = {1}, zero[2];
    for (int i = 0; i < h->options.type_count; i++)
        for (int wide = 0; wide < 2; wide++) {
            h->b.type = h->options.types[i];
            h->b.wide = wide;
            h->b.zero = zero;
            h->b.one = is_single_type(h->b.type) ? (const void *)single_one : double_one;
            if (h->options.widths[wide])
                run_inputs(h);
        }
}

static bool choices_exist(const harness *h)
{
    const options *o = &h->options;
    bool any_family = false;
    for (int i = 0; family_name(i); i++)
        any_family |= find_family(i, o->families) != NULL;
    if (!any_family)
        fprintf(stderr, "plait bench: no family matches '%s'; see --list\n", o->families);
    else if (!any_chosen(h, true) && !any_chosen(h, false))
        fprintf(stderr, "plait bench: no race on this device matches '%s'; see --list\n",
                o->races ? o->races : "the default");
    else
        return true;
    return false;
}

static int run_on_queue(harness *h)
{
    const size_t shared = MAX_TURNS * sizeof(result);
    h->b.on_cpu = !strcmp(plait_queue_device(h->b.q)->name, "cpu");
    h->b.seed = random_bits(h->options.seed, 1);
    if (!choices_exist(h))
        return 2;
    h->row.turns = mmap(NULL, shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (h->row.turns == MAP_FAILED) {
        perror("plait bench");
        return 1;
    }
    report_start(h);
    run_everything(h);
    const bool reported = report_end(h);
    close_peers(h);
    drop_spare_blocks(h, 0);
    munmap(h->row.turns, shared);
    return h->failed || !reported;
}

static int run_on_device(harness *h)
{
    int code = 1;
    if (plait_queue_create(&h->b.q, h->options.device) || plait_event_create(h->b.q, &h->start) ||
        plait_event_create(h->b.q, &h->stop))
        fprintf(stderr, "plait bench: %s\n", plait_message());
    else
        code = run_on_queue(h);
    plait_event_destroy(h->start);
    plait_event_destroy(h->stop);
    plait_queue_destroy(h->b.q);
    return code;
}

int bench_command(int argc, char **argv)
{
    harness h = {0};
    int code = 0;
    if (!parse_options(&h.options, argc, argv))
        code = 2;
    else if (h.options.help)
        print_usage();
    else if (h.options.list)
        list_races();
    else
        code = run_on_device(&h);
    free(h.options.files);
    free(h.run_stack.items);
    free(h.source_stack.items);
    free(h.lines);
    return code;
}
