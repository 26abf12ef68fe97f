# SPDX-License-Identifier: Apache-2.0
"""All of the link's bytes over the entries and exits reported, with every function watched."""

from support import firmware
from support.measure import WORKLOADS, Figure, workload
from support.tool import link_bytes, table
from support.trial import TAPS

# The records' layout was chosen on WORKLOADS, and without these.
HELD_OUT = {
    "maths": """
        #include <math.h>
        volatile double x = 0.1, y;
        int main(void) { for (;; x += 0.01) y = sin(x) * exp(x) + log(x) + atan2(x, 2); }""",
    "trees": """
        #include <search.h>
        #include <stdlib.h>
        #include <string.h>
        static int order(const void *a, const void *b) { return strcmp(a, b); }
        int main(void) {
            for (void *root = NULL;;) {
                char key[16], **node = tfind(itoa(rand() % 300, key, 10), &root, order);
                char *old = node ? *node : NULL;
                node ? tdelete(key, &root, order) : tsearch(strdup(key), &root, order);
                free(old);
            }
        }""",
    "dates": """
        #include <stdlib.h>
        #include <time.h>
        int main(void) {
            for (char text[64];;) {
                time_t now = rand();
                struct tm parts;
                strftime(text, sizeof text, "%c", gmtime_r(&now, &parts));
                if (mktime(&parts) != now) return 1;
            }
        }""",
}


def measure(folder):
    images = {name: workload(folder, name) for name in WORKLOADS}
    for name, source in HELD_OUT.items():
        images[name] = firmware.build(folder / name, {"main.c": source}, "-O2")
    for name, elf in images.items():
        for tap in TAPS:
            trace = folder / f"{name}-{tap}.trace"
            rows = table(
                "observe", elf, "-w", "*@calls", "--tap", tap, "--for", "20ms", "-o", trace
            )
            events = sum(2 * int(row["calls"]) - int(row["unfinished"]) for row in rows)
            size = len(link_bytes(trace)) / events
            what = f"{name}, {tap} tap, {events} events"
            yield Figure(what, size, "bytes an event", at_most=2.5)
