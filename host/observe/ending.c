/* SPDX-License-Identifier: Apache-2.0 */
/* Puts the way that a run ended into words. */
#include "host/observe/ending.h"

#include "host/units.h"

#define CAUSE_INTERRUPT 0x80000000U

static const char *cause_name(uint32_t cause)
{
    static const char *const exceptions[] = {
        [0] = "misaligned instruction address",
        [1] = "instruction access fault",
        [2] = "illegal instruction",
        [3] = "breakpoint",
        [4] = "misaligned load",
        [5] = "load access fault",
        [6] = "misaligned store",
        [7] = "store access fault",
        [11] = "environment call",
    };
    static const char *const interrupts[] = {
        [3] = "software interrupt", [7] = "timer interrupt", [11] = "external interrupt"};
    uint32_t number = cause & ~CAUSE_INTERRUPT;
    if (cause != number)
        return number < G_N_ELEMENTS(interrupts) && interrupts[number] != NULL ? interrupts[number]
                                                                               : "interrupt";
    return number < G_N_ELEMENTS(exceptions) && exceptions[number] != NULL ? exceptions[number]
                                                                           : "exception";
}

char *ending_describe(const observe_request *request, const capture_outcome *outcome, bool *failed)
{
    g_autofree char *time = units_format_time(outcome->cycles, request->platform->clock_hz);
    g_autofree char *when =
        g_strdup_printf("after %" G_GUINT64_FORMAT " cycles (%s)", outcome->cycles, time);
    *failed = false;
    switch (outcome->ending) {
    case CAPTURE_EXITED:
        if (request->wave_fd > 0)
            return g_strdup_printf("the waveform ended %s", when);
        *failed = outcome->exit_code != 0;
        return g_strdup_printf("the firmware exited with status %u %s", outcome->exit_code, when);
    case CAPTURE_TRAPPED: {
        *failed = true;
        g_autofree char *place = image_describe(request->img, outcome->pc);
        return g_strdup_printf("the firmware took a trap with no handler %s: %s (mcause 0x%x, "
                               "mtval 0x%08x) at PC 0x%08x, %s",
                               when, cause_name(outcome->cause), outcome->cause,
                               outcome->trap_value, outcome->pc, place);
    }
    case CAPTURE_LIMIT:
        *failed = !request->limit_is_planned;
        return g_strdup_printf(*failed ? "the firmware had not ended at the limit, %s"
                                       : "the run was stopped as planned, %s",
                               when);
    case CAPTURE_STOPPED:
        return g_strdup_printf("the SoC's stop signal ended the run %s", when);
    case CAPTURE_CANCELLED:
        break;
    }
    return g_strdup_printf(RECORDING_INTERRUPTED " %s", when);
}
