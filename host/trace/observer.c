/* SPDX-License-Identifier: Apache-2.0 */
/* The commands that a host sends down the observer's link, and the answer it gets. */
#include "host/trace/observer.h"

#include "host/error.h"
#include "host/trace/placement.h"
#include "host/trace/wire_points.h"

#include <string.h>

static const char answer_name[] = "Bystander";

enum {
    MOST_RANGES = 8,
    MOST_MONITORS = 32,
    MOST_BUFFER_BITS = 20,
    SLOT_OPERAND_BITS = 32 + WIRE_FLAG_BITS,
};

void observer_command(GByteArray *commands, unsigned command, uint64_t operand, unsigned bits)
{
    for (unsigned left = (bits + WIRE_OPERAND_BITS - 1) / WIRE_OPERAND_BITS; left > 0; left--) {
        uint8_t digit = (operand >> ((left - 1) * WIRE_OPERAND_BITS)) & 0x7F;
        g_byte_array_append(commands, &digit, 1);
    }
    uint8_t code = (uint8_t)command;
    g_byte_array_append(commands, &code, 1);
}

void observer_set(GByteArray *commands, unsigned number, uint32_t value)
{
    observer_command(commands, WIRE_COMMAND_REGISTER + number, value, 32);
}

void observer_identify(GByteArray *commands)
{
    observer_command(commands, WIRE_COMMAND_IDENTIFY, 0, 0);
}

bool observer_parse_identity(const uint8_t *bytes, size_t size_bytes, observer_identity *identity,
                             size_t *used_bytes, GError **error)
{
    const uint8_t *answer = NULL;
    if (size_bytes >= WIRE_ANSWER_BYTES)
        answer = memmem(bytes, size_bytes, answer_name, strlen(answer_name));
    if (answer == NULL || (size_t)(bytes + size_bytes - answer) < WIRE_ANSWER_BYTES) {
        *used_bytes = 0;
        return true;
    }

    if (answer[WIRE_ANSWER_VERSION] != WIRE_VERSION) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "the observer has version %u, but this program speaks version %u; "
                    "build both from the same release",
                    answer[WIRE_ANSWER_VERSION], WIRE_VERSION);
        return false;
    }
    unsigned index_bits = answer[WIRE_ANSWER_INDEX_BITS];
    if (index_bits < PLACEMENT_LEAST_INDEX_BITS || index_bits > PLACEMENT_MOST_INDEX_BITS ||
        answer[WIRE_ANSWER_RANGES] > MOST_RANGES ||
        answer[WIRE_ANSWER_BUFFER_BITS] > MOST_BUFFER_BITS || answer[WIRE_ANSWER_RETIRE_TAP] > 1 ||
        answer[WIRE_ANSWER_MARKED] > 3 || answer[WIRE_ANSWER_PC_ONLY] / 2 > MOST_MONITORS) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "the observer's answer gives impossible sizes; check the link");
        return false;
    }

    *identity = (observer_identity){
        .version = answer[WIRE_ANSWER_VERSION],
        .points = 1U << index_bits,
        .ranges = answer[WIRE_ANSWER_RANGES],
        .buffer_records = 1U << answer[WIRE_ANSWER_BUFFER_BITS],
        .retire_tap = answer[WIRE_ANSWER_RETIRE_TAP] != 0,
        .pc_only = answer[WIRE_ANSWER_PC_ONLY] % 2 != 0,
        .monitors = answer[WIRE_ANSWER_PC_ONLY] / 2,
        .marked_jumps = answer[WIRE_ANSWER_MARKED] % 2 != 0,
        .has_slave = answer[WIRE_ANSWER_MARKED] / 2 != 0,
    };
    *used_bytes = (size_t)(answer - bytes) + WIRE_ANSWER_BYTES;
    return true;
}

static uint32_t flag_if(uint32_t flags, filter_flag wanted, unsigned bit)
{
    return (flags & wanted) != 0 ? 1U << bit : 0;
}

/* The flags that points and ranges share. */
static uint32_t common_flags(uint32_t flags)
{
    return flag_if(flags, FILTER_TO, WIRE_FLAG_TO) | flag_if(flags, FILTER_READ, WIRE_FLAG_READ) |
           flag_if(flags, FILTER_WRITE, WIRE_FLAG_WRITE);
}

static uint32_t point_flags(const observer_identity *identity, const filter *f, size_t index)
{
    uint32_t wanted = g_array_index(f->points, filter_point, index).flags;
    uint32_t origin = wire_points_origin(f, index);
    uint32_t flags = common_flags(wanted) | flag_if(wanted, FILTER_PASS, WIRE_FLAG_PASS);
    if (origin == 0)
        return flags | flag_if(wanted, FILTER_MUTE, WIRE_FLAG_DIRECT);

    /* The last fetch before an unmarked jump need not be the jump, so it implies no target. */
    if (f->tap == FILTER_TAP_BUS && !identity->marked_jumps)
        return flags | WIRE_ORIGIN_JUMP << WIRE_FLAG_ORIGIN;
    return flags | origin << WIRE_FLAG_ORIGIN | flag_if(wanted, FILTER_DIRECT, WIRE_FLAG_DIRECT);
}

/* Fills `addresses` and `flags`, which have room for two slots a point, and returns the count. */
static size_t list_slots(const observer_identity *identity, const filter *f, uint32_t *addresses,
                         uint32_t *flags)
{
    size_t count = 0;
    for (size_t i = 0; i < f->points->len; i++) {
        const filter_point *point = &g_array_index(f->points, filter_point, i);
        if (wire_points_upper_half(f, point)) {
            if (count == 0 || addresses[count - 1] != point->address - 2) {
                addresses[count] = point->address - 2;
                flags[count++] = 0;
            }
            flags[count - 1] |= 1U << WIRE_FLAG_PASS;
        }
        addresses[count] = point->address;
        flags[count++] = point_flags(identity, f, i);
    }
    return count;
}

static bool check_filter(const observer_identity *identity, const filter *f, GError **error)
{
    if (f->tap == FILTER_TAP_RETIRE && !identity->retire_tap) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "this observer has no retire tap; use --tap bus");
        return false;
    }
    if (f->ranges->len > identity->ranges) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%u address ranges are needed, but the observer has %u; watch fewer objects",
                    f->ranges->len, identity->ranges);
        return false;
    }
    for (size_t i = 0; i < f->points->len; i++) {
        const filter_point *point = &g_array_index(f->points, filter_point, i);
        bool is_data = (point->flags & (FILTER_READ | FILTER_WRITE)) != 0;
        if (point->address % (is_data ? 4 : 2) != 0 ||
            (i > 0 && point[-1].address >= point->address)) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "the point at 0x%08x is misaligned, repeated or out of order",
                        point->address);
            return false;
        }
    }
    return true;
}

static void append_ranges(GByteArray *commands, const observer_identity *identity, const filter *f)
{
    for (unsigned i = 0; i < identity->ranges; i++) {
        filter_range range = {0};
        if (i < f->ranges->len)
            range = g_array_index(f->ranges, filter_range, i);
        unsigned base = WIRE_REGISTER_RANGE + WIRE_RANGE_STRIDE * i;
        observer_set(commands, base + WIRE_RANGE_FIRST, ~range.first);
        observer_set(commands, base + WIRE_RANGE_LAST, ~range.last);
        observer_set(commands, base + WIRE_RANGE_FLAGS,
                     common_flags(range.flags) |
                         flag_if(range.flags, FILTER_FROM, WIRE_FLAG_ORIGIN));
    }
}

bool observer_set_points(GByteArray *commands, const observer_identity *identity, const filter *f,
                         GError **error)
{
    if (!check_filter(identity, f, error))
        return false;

    size_t room = 2 * (size_t)f->points->len + 1;
    g_autofree uint32_t *addresses = g_new(uint32_t, room);
    g_autofree uint32_t *flags = g_new(uint32_t, room);
    g_autofree uint8_t *ways = g_new(uint8_t, room);
    size_t count = list_slots(identity, f, addresses, flags);
    placement_hash hash = {.index_bits = g_bit_storage(identity->points - 1)};
    if (!placement_find(&hash, addresses, count, ways)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%zu points do not fit the observer's table of %u; watch fewer objects", count,
                    identity->points);
        return false;
    }

    observer_set(commands, WIRE_REGISTER_MODE,
                 (f->tap == FILTER_TAP_RETIRE ? 1U << WIRE_MODE_RETIRE : 0) |
                     (f->flow ? 1U << WIRE_MODE_FLOW : 0));
    append_ranges(commands, identity, f);
    for (unsigned way = 0; way < PLACEMENT_WAYS; way++) {
        observer_set(commands, WIRE_REGISTER_PARITY + way, hash.parities[way]);
        for (unsigned term = 0; term < WIRE_SEEDS_PER_WAY; term++)
            observer_set(commands, WIRE_REGISTER_SEED + WIRE_SEEDS_PER_WAY * way + term,
                         hash.seeds[way][term]);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t slot = ways[i];
        slot = slot << hash.index_bits | placement_index(&hash, ways[i], addresses[i]);
        slot = slot << (31 - hash.index_bits) | placement_tag(&hash, addresses[i]);
        observer_command(commands, WIRE_COMMAND_SLOT, slot << WIRE_FLAG_BITS | flags[i],
                         SLOT_OPERAND_BITS);
    }
    return true;
}

bool observer_configure(GByteArray *commands, const observer_identity *identity, const filter *f,
                        GError **error)
{
    guint size_bytes = commands->len;
    observer_command(commands, WIRE_COMMAND_CLEAR, 0, 0);
    if (observer_set_points(commands, identity, f, error))
        return true;
    g_byte_array_set_size(commands, size_bytes);
    return false;
}

void observer_await(GByteArray *commands)
{
    observer_command(commands, WIRE_COMMAND_CLEAR, 0, 0);
    observer_set(commands, WIRE_REGISTER_AWAIT, 1);
}

void observer_start(GByteArray *commands, uint64_t first_cycle)
{
    observer_set(commands, WIRE_REGISTER_TIME_LOW, (uint32_t)first_cycle);
    observer_set(commands, WIRE_REGISTER_TIME_HIGH, (uint32_t)(first_cycle >> 32));
    observer_command(commands, WIRE_COMMAND_START, 0, 0);
}

void observer_stop(GByteArray *commands)
{
    observer_command(commands, WIRE_COMMAND_STOP, 0, 0);
}
