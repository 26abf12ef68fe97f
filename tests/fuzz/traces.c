/* SPDX-License-Identifier: Apache-2.0 */
/* Harnesses for traces, at three depths: the file's bytes, the link's bytes under right check sums,
 * and edits to the description and the records. Each trace goes through a command that reads it. */
#include "tests/fuzz/frames.h"
#include "tests/fuzz/fuzz.h"

#include "host/trace/wire_format.h"

#define INPUT "input.trace"
#define MOST_RECORDS 4096

static void play(unsigned way)
{
    const char *const ways[][8] = {
        {"stats", INPUT, "--format", FUZZ_FORMAT(way / 16)},
        {"events", INPUT, "--format", FUZZ_FORMAT(way / 16)},
        {"stats", INPUT, "--tasks"},
        {"stats", INPUT, "--deadlines", "tasks.csv"},
        {"check", "values.rules", INPUT},
        {"check", "tasks.rules", INPUT},
        {"sched", "tasks.csv", "--trace", INPUT},
        {"wcet", INPUT, "work"},
        {"compare", INPUT, INPUT},
        {"report", INPUT, "-o", "output.html", "--force"},
        {"export", INPUT, "--to", "perfetto"},
        {"export", INPUT, "--to", "vcd"},
        {"export", INPUT, "--to", "btf"},
        {"export", INPUT, "--to", "grasp"},
        {"export", INPUT, "--to", "ctf", "-o", "output.ctf", "--force"},
        /* It has a row for each unit, of which an edit can make 2^48. */
        {"export", INPUT, "--to", "cheddar", "--unit=1000", "--end=1000000"},
    };
    fuzz_command(FUZZ_PICK(ways, way));
}

static void store_and_play(const fuzz_input *in, json_t *description, json_t *ending,
                           const GByteArray *stream)
{
    g_autoptr(GBytes) elf = fixtures_stand_in(in->fixture);
    g_autoptr(trace_file) t = trace_file_create(INPUT, true, description, elf, NULL);
    g_assert_true(t != NULL && trace_file_append(t, stream->data, stream->len, NULL) &&
                  (ending == NULL || trace_file_finish(t, ending, NULL)));
    play(in->way);
}

void fuzz_container(const fuzz_input *in)
{
    fuzz_save(in, INPUT);
    play(0);
}

void fuzz_stream(const fuzz_input *in)
{
    const recording *r = fixtures_recording(in->fixture);
    g_autoptr(GByteArray) stream = g_byte_array_new();
    g_byte_array_append(stream, in->bytes, (guint)in->size_bytes);
    frames_mend(stream, recording_setup(r)->filter);
    store_and_play(in, trace_file_description(recording_file(r)),
                   trace_file_ending(recording_file(r)), stream);
}

static void change_record(record *r, const record *other, const edit *step)
{
    bool borrow = step->action & 16;
    switch (step->action % 16) {
    case 0:
        r->from = borrow ? other->from : (uint32_t)edits_number(r->from, step->operand);
        break;
    case 1:
        r->to = borrow ? other->to : (uint32_t)edits_number(r->to, step->operand);
        break;
    case 2:
        r->value = borrow ? other->value : (uint32_t)edits_number(r->value, step->operand);
        break;
    case 3:
        r->kind = (uint8_t)(step->operand % (RECORD_END + 2));
        r->kind = r->kind > RECORD_END ? RECORD_UNTOLD : r->kind;
        break;
    case 4:
        r->size_bytes = (uint8_t)(1U << step->operand % 3);
        r->master = borrow;
        break;
    default:
        r->cycle = (uint64_t)edits_number((int64_t)r->cycle, step->operand);
    }
}

static void edit_records(GArray *records, const edit *step)
{
    record *all = (record *)(void *)records->data;
    guint at = step->place % records->len;
    guint other = step->operand % records->len;
    guint length = 1 + (step->operand >> 16) % (step->action & 16 ? 64 : 2);
    if (step->action % 16 <= 5) {
        change_record(&all[at], &all[other], step);
    } else if (step->action % 16 <= 7) {
        uint64_t delay = (uint64_t)edits_number(0, step->operand) % ((uint64_t)1 << WIRE_TIME_BITS);
        for (guint i = at; i < records->len; i++)
            all[i].cycle += delay;
    } else if (step->action % 16 <= 11) {
        g_array_remove_range(records, at, MIN(length, records->len - 1 - at));
    } else if (records->len < MOST_RECORDS) {
        length = MIN(length, records->len - other);
        g_autofree record *copies = g_memdup2(&all[other], length * sizeof *all);
        for (guint i = 0; i < length; i++)
            copies[i].cycle = all[at].cycle;
        g_array_insert_vals(records, at, copies, length);
    }
}

void fuzz_trace(const fuzz_input *in)
{
    static GArray *decoded[UINT8_MAX + 1];
    const recording *r = fixtures_recording(in->fixture);
    if (decoded[in->fixture] == NULL)
        decoded[in->fixture] = frames_decode(r);
    g_autoptr(GArray) records = g_array_copy(decoded[in->fixture]);
    g_autoptr(json_t) texts =
        json_pack("[oo]", json_deep_copy(trace_file_description(recording_file(r))),
                  json_deep_copy(trace_file_ending(recording_file(r))));
    fuzz_input script = *in;
    for (edit step; edits_next(&script, &step);) {
        if (step.action & 0x100)
            edits_change_json(texts, &step);
        else
            edit_records(records, &step);
    }
    g_autoptr(GByteArray) stream = frames_encode(records);
    json_t *ending = json_array_get(texts, 1);
    if (json_is_object(json_array_get(texts, 0)))
        store_and_play(in, json_array_get(texts, 0), json_is_object(ending) ? ending : NULL,
                       stream);
}
