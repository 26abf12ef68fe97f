/* SPDX-License-Identifier: Apache-2.0 */
/* A simulator's command line. */
#include "sim/harness/options.h"

#include "sim/harness/fail.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static uint64_t parse_number(const char *what, const char *text, uint64_t max)
{
    char *end = NULL;
    errno = 0;
    uint64_t value = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end != '\0' || errno != 0 || value > max)
        errx(FAIL_BAD_INPUT, "%s takes a number from 0 to %" PRIu64 ", not '%s'", what, max, text);
    return value;
}

static void parse_setting(const char *text, options *o, model_inputs *in)
{
    const struct {
        const char *name;
        uint32_t *value;
        uint32_t max;
    } settings[] = {
        {"pipeline", &in->pipeline, 1},
        {"cache", &in->cache, 1},
        {"cache_seed", &in->cache_seed, UINT32_MAX},
        {"wait_states", &in->wait_states, UINT8_MAX},
        {"interrupts", &in->interrupts_hz, UINT32_MAX},
        {"slow_link", &o->slow_link, UINT32_MAX},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        size_t length = strlen(settings[i].name);
        if (strncmp(text, settings[i].name, length) == 0 && text[length] == '=') {
            *settings[i].value =
                (uint32_t)parse_number(settings[i].name, text + length + 1, settings[i].max);
            return;
        }
    }
    errx(FAIL_BAD_INPUT, "'%s' is not KEY=NUMBER for a setting of this simulator", text);
}

static _Noreturn void fail_usage(void)
{
    errx(FAIL_BAD_INPUT, "usage: [--set KEY=NUMBER]... [--limit CYCLES] IMAGE.elf");
}

options options_parse(int argc, char **argv, model_inputs *in)
{
    static const struct option known[] = {
        {"set", required_argument, NULL, 's'},
        {"limit", required_argument, NULL, 'n'},
        {"clock", required_argument, NULL, 'c'},
        {"link", required_argument, NULL, 'l'},
        {0},
    };
    options o = {.limit_cycles = UINT64_MAX, .link_fd = -1};
    uint64_t clock_hz = MODEL_CLOCK_HZ;
    in->pipeline = 1;

    for (int key; (key = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (key == 's')
            parse_setting(optarg, &o, in);
        else if (key == 'n')
            o.limit_cycles = parse_number("--limit", optarg, UINT64_MAX);
        else if (key == 'c')
            clock_hz = parse_number("--clock", optarg, UINT32_MAX);
        else if (key == 'l')
            o.link_fd = (int)parse_number("--link", optarg, INT_MAX);
        else
            fail_usage();
    }
    if (optind != argc - 1)
        fail_usage();
    if (o.limit_cycles == 0)
        errx(FAIL_BAD_INPUT, "the limit must be at least 1 cycle");
    if (in->interrupts_hz != 0 && clock_hz != MODEL_CLOCK_HZ)
        errx(FAIL_BAD_INPUT, "the interrupts setting needs the SoC's own clock, %d Hz",
             MODEL_CLOCK_HZ);
    o.image = argv[optind];
    return o;
}
