/* SPDX-License-Identifier: Apache-2.0 */
/* Harnesses for the files that analyses read: rules, task tables, annotations, claims, samples. */
#include "tests/fuzz/fuzz.h"

#include "host/chip/program.h"

static void compile_for_chip(const fuzz_input *in, const char *path)
{
    const recording *r = fixtures_recording(in->fixture);
    GError *error = NULL;
    g_autoptr(platform) p =
        platform_from_text(recording_origin_of(r)->platform_text, "fixture", NULL);
    g_autoptr(rule_set) set = rule_set_load(path, p->clock_hz, &error);
    bool is_set = fuzz_judge(set != NULL, &error);
    g_autoptr(chip_program) chip = chip_program_new(fixtures_image(in->fixture), p, NULL, &error);
    if (!fuzz_judge(chip != NULL, &error))
        return;
    g_autofree char *text = fuzz_text(in);
    bool added = is_set ? chip_add_rules(chip, set, &error)
                        : chip_add_trigger(chip, CHIP_ROLE_START, text, &error);
    if (!fuzz_judge(added, &error))
        return;
    g_autoptr(GByteArray) commands = g_byte_array_new();
    chip_commands(chip, commands);
}

void fuzz_rules(const fuzz_input *in)
{
    const char *path = fuzz_save(in, "input.rules");
    if (in->way % 4 == 3)
        compile_for_chip(in, path);
    else
        FUZZ_COMMAND("check", path, fixtures_path(in->fixture), "--format",
                     FUZZ_FORMAT(in->way / 4));
}

/* A table, or Cheddar's XML. */
void fuzz_tasks(const fuzz_input *in)
{
    const char *path = fuzz_save(in, "input.csv");
    const char *trace = fixtures_path(in->fixture);
    const char *const ways[][8] = {
        {"sched", path, "--format", FUZZ_FORMAT(in->fixture)},
        {"sched", path, "--policy", "edf"},
        {"sched", path, "--protocol", "ceiling", "--urgent", "low"},
        {"sched", path, "--unit", "1us", "-o", "output.xmlv3", "--force"},
        {"sched", path, "--trace", trace},
        {"stats", trace, "--deadlines", path},
        {"wcet", trace, "--tasks", path, "--use", "observed"},
    };
    fuzz_command(FUZZ_PICK(ways, in->way));
}

/* Cheddar's event table. */
void fuzz_schedule(const fuzz_input *in)
{
    FUZZ_COMMAND("sched", "tasks.csv", "--trace", fixtures_path(in->fixture), "--unit", "1us",
                 "--events", fuzz_save(in, "input.xml"));
}

void fuzz_annotations(const fuzz_input *in)
{
    FUZZ_COMMAND("wcet", fixtures_path(in->fixture), "work", "--annotations",
                 fuzz_save(in, "input.facts"));
}

void fuzz_claims(const fuzz_input *in)
{
    const char *path = fuzz_save(in, "input.txt");
    if (in->way % 8 == 1)
        FUZZ_COMMAND("wcet", fixtures_path(in->fixture), "--claim", path);
    else
        FUZZ_COMMAND("wcet", "--samples", "samples.txt", "--claim", path);
}

void fuzz_samples(const fuzz_input *in)
{
    FUZZ_COMMAND("wcet", "--samples", fuzz_save(in, "input.txt"),
                 in->way % 2 ? "--column=b" : NULL);
}
