/* `plait bench`: races Plait against the vendor libraries that it finds. race.h says how to add a race. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

/* argv[0] is "bench". Returns 0, or 1 if Plait failed or gave a wrong result, or 2 for bad arguments. */
int bench_command(int argc, char **argv);

#endif
