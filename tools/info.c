/* plait info */
#include <stdlib.h>
#include <string.h>

#include "command.h"

static void report_devices(const plait_device_info *devices, int count)
{
    report_list("devices");
    for (int i = 0; i < count; i++) {
        report_item();
        report_text("name", devices[i].name);
        report_text("model", devices[i].model);
        report_text("detail", devices[i].detail);
        report_flag("gpu", devices[i].is_gpu);
        report_count("units", devices[i].units);
        report_count("memory_mib", devices[i].memory >> 20);
        report_flag("double", devices[i].has_double);
    }
    end_list();
}

/* Says why each kind of GPU that cannot be used is missing. */
static void report_missing(void)
{
    static const char *const kinds[] = {"cuda", "hip", "opencl"};
    report_list("unavailable");
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++) {
        plait_queue *q;
        if (plait_queue_create(&q, kinds[i]) != PLAIT_OK) {
            report_item();
            report_text("name", kinds[i]);
            report_text("missing_because", strchr(plait_message(), ' ') + 1);
        }
        plait_queue_destroy(q);
    }
    end_list();
}

int info_command(int argc, char **argv)
{
    const char *json = NULL, *device = "auto";
    const option_rule rules[] = {DEVICE_OPTION(&device), JSON_OPTION(&json), {0}};
    parse_arguments(argc, argv, "Lists the devices, and says which one --device stands for.", rules, NO_FILE);
    plait_queue *q;
    must(plait_queue_create(&q, device));
    int room, count;
    must(plait_devices(NULL, 0, &room));
    plait_device_info *devices = must_alloc(room, sizeof *devices);
    must(plait_devices(devices, room, &count));

    begin_report(json);
    report_text("version", plait_version());
    report_text("device", plait_queue_device(q)->name);
    report_devices(devices, count < room ? count : room);
    report_missing();
    end_report();
    free(devices);
    plait_queue_destroy(q);
    return EXIT_SUCCESS;
}
