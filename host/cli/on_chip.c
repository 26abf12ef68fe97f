/* SPDX-License-Identifier: Apache-2.0 */
/* The options of `observe` that use the observer's monitors. */
#include "host/cli/on_chip.h"

#include "host/chip/readout.h"
#include "host/chip/table.h"
#include "host/report/chip_table.h"

void on_chip_clear(on_chip_options *o)
{
    g_free(o->start);
    g_free(o->stop);
    g_free(o->last);
}

bool on_chip_wanted(const on_chip_options *o)
{
    return o->alone || o->histogram || o->start != NULL || o->stop != NULL || o->last != NULL;
}

static bool check_options(const on_chip_options *o, const observe_request *request, guint64 *last,
                          GError **error)
{
    const char *fault = NULL;
    if (o->histogram && !o->alone)
        fault = "--histogram needs --on-chip";
    else if (o->alone && (o->start != NULL || o->last != NULL || request->flow || request->tasks ||
                          request->place.path != NULL))
        fault =
            "--on-chip makes no trace, so it cannot go with -o, --flow, --tasks, --start or --last";
    else if (chip_table_is_filled(request->img))
        fault = "this firmware sets the monitors itself: leave out --on-chip, --start, --stop and "
                "--last";
    else if (o->last != NULL &&
             !g_ascii_string_to_unsigned(o->last, 10, 1, 1U << WIRE_SIEVE_KEEP_BITS, last, NULL))
        fault = "--last takes a number of records from 1 to 512";
    if (fault != NULL)
        g_set_error_literal(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, fault);
    return fault == NULL;
}

chip_program *on_chip_compile(const on_chip_options *o, const observe_request *request,
                              const GPtrArray *timed, const rule_set *rules, bool stop_on_fail,
                              GError **error)
{
    guint64 last = 0;
    g_autoptr(chip_program) chip =
        check_options(o, request, &last, error)
            ? chip_program_new(request->img, request->platform, request->kernel, error)
            : NULL;
    /* The host sees a flight recorder's events only at the end, so the chip must judge them. */
    bool judges = rules != NULL && (o->alone || last > 0);
    if (chip == NULL || (o->alone && !chip_add_tallies(chip, timed, error)) ||
        (judges && !chip_add_rules(chip, rules, error)) ||
        (o->start != NULL && !chip_add_trigger(chip, CHIP_ROLE_START, o->start, error)) ||
        (o->stop != NULL && !chip_add_trigger(chip, CHIP_ROLE_STOP, o->stop, error)))
        return NULL;
    chip->stop_on_fail = stop_on_fail;
    chip->mute = o->alone;
    chip->last_records = (uint32_t)last;
    return g_steal_pointer(&chip);
}

static bool report_triggers(const chip_program *chip, GError **error)
{
    uint64_t armed_cycle = 0; /* The first in which a stop counts. */
    for (guint i = 0; i < chip->monitors->len; i++) {
        const chip_monitor *m = chip_monitor_at(chip, i);
        if (m->role != CHIP_ROLE_START && m->role != CHIP_ROLE_STOP)
            continue;
        verdict v = readout_verdict(chip, i);
        g_autofree char *reason = v.reason;
        if (v.kind == VERDICT_FAIL) {
            cli_note("the %s trigger first fired at cycle %" G_GUINT64_FORMAT "%s", m->name,
                     v.cycle, v.cycle < armed_cycle ? ", too early to count" : "");
            armed_cycle = v.cycle + 1;
        } else if (m->role == CHIP_ROLE_STOP && reason == NULL) {
            cli_note("the stop trigger never fired");
        } else {
            g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, "the %s trigger never fired%s%s",
                        m->name, reason != NULL ? ": " : "", reason != NULL ? reason : "");
            return false;
        }
    }
    return true;
}

static bool report_rules(const chip_program *chip, const rule_set *rules, const rules_options *o,
                         FILE *out, table_format format, GError **error)
{
    g_autoptr(GPtrArray) objects = bind_watch(rules, chip->img, (const char *const[]){NULL}, error);
    timeline_setup setup = {.img = chip->img, .objects = objects};
    g_autoptr(checker) c = objects != NULL ? checker_new(rules, &setup, error) : NULL;
    for (guint i = 0; c != NULL && i < chip->monitors->len; i++)
        if (chip_monitor_at(chip, i)->role == CHIP_ROLE_RULE)
            checker_adopt(c, readout_verdict(chip, i));
    return c != NULL && rules_report(c, &setup, o, out, format, error);
}

bool on_chip_report(const on_chip_options *o, const chip_program *chip, const rule_set *rules,
                    const rules_options *verdicts, table_format format, GError **error)
{
    if (!readout_check(chip, error))
        return false;
    bool tallied = chip_set_of(chip, CHIP_ROLE_TALLY) != 0;
    g_autoptr(GError) refusal = NULL;
    if (tallied && format == TABLE_ALIGNED)
        puts("Elapsed cycles, kept on the chip");
    bool whole = !tallied || chip_table_write(chip, o->histogram, stdout, format, &refusal);
    bool held = true;
    if (chip_set_of(chip, CHIP_ROLE_RULE) != 0) {
        /* Standard output holds one table, unless it is for people to read. */
        bool second = tallied || !o->alone;
        FILE *out = second && format != TABLE_ALIGNED ? stderr : stdout;
        fputs(second ? "\n" : "", out);
        held = report_rules(chip, rules, verdicts, out, second ? TABLE_ALIGNED : format, error);
    }
    held = report_triggers(chip, held ? error : NULL) && held;
    if (!whole && held)
        g_propagate_error(error, g_steal_pointer(&refusal));
    else if (!whole)
        cli_note("%s", refusal->message);
    return whole && held;
}
