/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps the open calls of the functions that hold locals. */
#include "host/timeline/slots.h"

#include "host/error.h"

#define NO_CALL G_MAXUINT
#define LARGEST_ALLOCA_BYTES (1U << 24)
#define MILLICODE_BYTES 128U /* How far a call that saves registers may move the stack pointer. */

/* An open call of a function that holds a watched local. */
typedef struct {
    uint32_t cfa;
    bool guessed; /* Its CFA is off as the machine's guess is. */
    uint32_t function;
    uint32_t address;            /* Of the instruction that it is at. */
    machine_registers registers; /* Just before that one. */
} open_call;

struct slots {
    const timeline_setup *setup;
    timeline_summary *summary;
    machine *machine;
    uint32_t stack;       /* The stack pointer's number. */
    GArray **locals;      /* By function: the indices of its watched locals, or NULL. */
    uint32_t above_bytes; /* How far a parameter lies above its CFA, at most. */
    bool by_registers;    /* Some slot is found from a register, which may be unknown. */
    GArray *calls;        /* Of open_call, of all stacks, by falling CFA. */
    guint current;        /* The call whose code runs, or NO_CALL. */
    uint32_t function;    /* That of the last instruction, or CODE_NONE after a call or a trap. */
    GArray *places;       /* Of slots_place. */
};

bool slots_check(const object *local, const plan_target *target, GError **error)
{
    const char *obstacle = NULL;
    if (local->partial)
        obstacle = "it spends part of its life in a register, which no bus shows";
    else if (target->hides_reads)
        obstacle = "the platform's data cache hides the loads that restore the stack pointer";
    if (obstacle != NULL) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "the local %s cannot be watched, because %s: make it %s", local->name, obstacle,
                    local->partial ? "volatile" : "static");
        return false;
    }
    return true;
}

static void add_local(slots *s, uint32_t index, const object *o)
{
    uint32_t count = 0;
    for (const object_slot *slot = object_watched_slots(o, &count); count > 0; count--, slot++) {
        uint32_t function = code_function_at(s->setup->code, slot->function);
        if (function == CODE_NONE)
            continue;
        if (s->locals[function] == NULL)
            s->locals[function] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        GArray *list = s->locals[function];
        if (list->len == 0 || g_array_index(list, uint32_t, list->len - 1) != index)
            g_array_append_val(list, index);
        s->by_registers |= slot->base != OBJECT_BASE_CFA;
        if (slot->offset_bytes >= 0)
            s->above_bytes = MAX(s->above_bytes, (uint32_t)slot->offset_bytes + o->size_bytes);
    }
}

slots *slots_new(const timeline_setup *setup, machine *m, timeline_summary *summary)
{
    bool any = false;
    for (guint i = 0; i < setup->objects->len; i++)
        any = any || ((const object *)setup->objects->pdata[i])->kind == OBJECT_LOCAL;
    if (!any)
        return NULL;
    machine_guess_stack(m);
    slots *s = g_new(slots, 1);
    *s = (slots){.setup = setup,
                 .summary = summary,
                 .machine = m,
                 .stack = machine_stack(m),
                 .locals = g_new0(GArray *, setup->code->function_count),
                 .calls = g_array_new(FALSE, FALSE, sizeof(open_call)),
                 .current = NO_CALL,
                 .function = CODE_NONE,
                 .places = g_array_new(FALSE, FALSE, sizeof(slots_place))};
    for (guint i = 0; i < setup->objects->len; i++)
        add_local(s, i, setup->objects->pdata[i]);
    return s;
}

void slots_free(slots *s)
{
    if (s == NULL)
        return;
    for (uint32_t i = 0; i < s->setup->code->function_count; i++)
        g_clear_pointer(&s->locals[i], g_array_unref);
    g_free((void *)s->locals);
    g_array_unref(s->calls);
    g_array_unref(s->places);
    g_free(s);
}

static open_call *call_at(const slots *s, guint index)
{
    return &g_array_index(s->calls, open_call, index);
}

/* How many calls have their CFA at or above the address. */
static guint count_from(const slots *s, uint32_t address)
{
    guint low = 0;
    for (guint high = s->calls->len; low < high;) {
        guint middle = (low + high) / 2;
        if (call_at(s, middle)->cfa >= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void close_call(slots *s, guint index)
{
    g_array_remove_index(s->calls, index);
    if (s->current != NO_CALL && s->current >= index)
        s->current = s->current == index ? NO_CALL : s->current - 1;
}

static void refuse(slots *s, const record *r, const char *reason, uint32_t address)
{
    if (s->summary->lost_frames++ == 0) {
        g_autofree char *place = image_describe(s->setup->img, address);
        g_snprintf(s->summary->frame_refusal, sizeof s->summary->frame_refusal,
                   "at cycle %" G_GUINT64_FORMAT ", %s in %s", r->cycle, reason, place);
    }
}

void slots_forget(slots *s, const record *r, const char *reason, uint32_t address)
{
    if (reason != NULL)
        refuse(s, r, reason, address);
    g_array_set_size(s->calls, 0);
    slots_leave(s);
}

/* Finds the call whose code runs now. A loop back to the entry, or a resume there, opens the same
 * call anew, which changes nothing. */
static void find_current(slots *s, const record *r, const machine_step *step, bool at_entry)
{
    uint32_t sp = 0;
    s->current = NO_CALL;
    if (step->function == CODE_NONE || s->locals[step->function] == NULL)
        return;
    if (!machine_read(machine_state(s->machine), s->stack, &sp)) {
        if (s->summary->gaps == 0)
            refuse(s, r, "the stack pointer was unknown", step->address);
        return;
    }
    guint above = count_from(s, sp);
    const open_call *nearest = above > 0 ? call_at(s, above - 1) : NULL;
    if (at_entry) {
        if (nearest != NULL && nearest->cfa == sp)
            close_call(s, --above);
        bool guessed = (machine_state(s->machine)->guessed >> s->stack & 1) != 0;
        open_call call = {.cfa = sp, .guessed = guessed, .function = step->function};
        g_array_insert_val(s->calls, above, call);
        s->current = above;
    } else if (nearest != NULL && nearest->function == step->function &&
               (uint64_t)sp + MILLICODE_BYTES >= nearest->registers.value[s->stack]) {
        s->current = above - 1;
    }
}

void slots_arrive(slots *s, const record *r, const machine_step *step)
{
    bool at_entry = step->function != CODE_NONE &&
                    s->setup->code->functions[step->function].entry == step->address;
    if (step->function != s->function || at_entry) {
        if (s->current != NO_CALL)
            close_call(s, s->current); /* A tail call. */
        find_current(s, r, step, at_entry);
    }
    s->function = step->function;
    if (s->current != NO_CALL) {
        open_call *call = call_at(s, s->current);
        if (call->guessed && call->registers.known != 0 &&
            call->registers.guess != machine_state(s->machine)->guess)
            refuse(s, r, "the stack pointer was unknown", step->address);
        call->address = step->address;
        call->registers = *machine_state(s->machine);
    }
}

static int by_falling_cfa(const void *a, const void *b)
{
    uint32_t x = ((const open_call *)a)->cfa;
    uint32_t y = ((const open_call *)b)->cfa;
    return (x < y) - (x > y);
}

void slots_correct(slots *s)
{
    uint32_t bytes = 0;
    if (!machine_take_correction(s->machine, &bytes))
        return;
    uint32_t current_cfa = 0;
    for (guint i = 0; i < s->calls->len; i++) {
        open_call *call = call_at(s, i);
        if (call->registers.guess == machine_state(s->machine)->guess) {
            machine_correct(&call->registers, true, bytes);
            call->cfa += call->guessed ? bytes : 0;
            call->guessed = false;
        }
        current_cfa = i == s->current ? call->cfa : current_cfa;
    }
    g_array_sort(s->calls, by_falling_cfa);
    if (s->current != NO_CALL)
        s->current = count_from(s, current_cfa) - 1;
}

void slots_leave(slots *s)
{
    s->current = NO_CALL;
    s->function = CODE_NONE;
}

/* A longjmp leaves calls open. They are gone for sure once their frames are taken for others. */
static void take_frames(slots *s, uint32_t old_sp, uint32_t sp)
{
    for (guint i = count_from(s, sp + 1); i > 0 && call_at(s, i - 1)->cfa <= old_sp; i--) {
        const open_call *call = call_at(s, i - 1);
        if (i - 1 != s->current && call->registers.value[s->stack] < call->cfa)
            close_call(s, i - 1);
    }
}

void slots_ran(slots *s, const machine_step *step, uint32_t old_sp)
{
    uint32_t sp = 0;
    if (old_sp != 0 && machine_read(machine_state(s->machine), s->stack, &sp) && sp < old_sp)
        take_frames(s, old_sp, sp);
    if (step->returns && s->current != NO_CALL)
        close_call(s, s->current);
    if (step->returns || step->calls)
        slots_leave(s);
}

static const object_slot *slot_at(const object *o, uint32_t address)
{
    uint32_t count = 0;
    const object_slot *all = object_watched_slots(o, &count);
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (all[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && all[low].first <= address ? &all[low] : NULL;
}

static void find_in(slots *s, const open_call *call, const record *access)
{
    if (!s->by_registers &&
        (uint64_t)access->to + access->size_bytes <= call->registers.value[s->stack])
        return;
    const GArray *locals = s->locals[call->function];
    for (guint i = 0; i < locals->len; i++) {
        uint32_t index = g_array_index(locals, uint32_t, i);
        const object *o = s->setup->objects->pdata[index];
        const object_slot *slot = slot_at(o, call->address);
        uint32_t base = call->cfa;
        if (slot == NULL)
            continue;
        if (slot->base != OBJECT_BASE_CFA &&
            (!machine_read(&call->registers, slot->base, &base) ||
             ((call->registers.guessed >> slot->base & 1) != 0 &&
              call->registers.guess != machine_state(s->machine)->guess))) {
            refuse(s, access, "the frame pointer was unknown", call->address);
            continue;
        }
        uint32_t address = base + (uint32_t)slot->offset_bytes;
        slots_place place = {index, {.size_bytes = o->size_bytes, .address = address}};
        /* Before the prologue and after the epilogue, the slot is free for a handler to use. */
        if (address >= call->registers.value[s->stack] &&
            (access->to - address < o->size_bytes || address - access->to < access->size_bytes))
            g_array_append_val(s->places, place);
    }
}

const slots_place *slots_find(slots *s, const record *access, size_t *count)
{
    g_array_set_size(s->places, 0);
    /* Until the guess is corrected, any access further down the stack may be to a local. */
    for (guint i = s->calls->len; machine_state(s->machine)->guessed != 0 && i-- > 0;) {
        const open_call *call = call_at(s, i);
        uint32_t offset_bytes = 0;
        if (call->guessed && call->cfa + MILLICODE_BYTES - access->to < LARGEST_ALLOCA_BYTES &&
            image_symbol_at(s->setup->img, access->to, &offset_bytes) == NULL)
            refuse(s, access, "the stack pointer was unknown", call->address);
    }
    guint above = count_from(s, access->to + 1);
    if (above > 0)
        find_in(s, call_at(s, above - 1), access);
    for (guint i = above; i < s->calls->len && access->to - call_at(s, i)->cfa < s->above_bytes;
         i++)
        find_in(s, call_at(s, i), access);
    *count = s->places->len;
    return (const slots_place *)(void *)s->places->data;
}
