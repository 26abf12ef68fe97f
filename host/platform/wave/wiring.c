/* SPDX-License-Identifier: Apache-2.0 */
/* Finds, in a waveform, the signal for each of the observer's pins. A *port* is the signals of one
 * scope whose names share a prefix: a bus, an instruction bus or a retirement port. */
#include "host/platform/wave/wiring.h"

#include "host/error.h"
#include "host/platform/wave/pins.h"

#define AS_PIN(name, bits, role, when, names) {#name, bits, PIN_##role, when, names},
static const pin AHB_PINS[] = {PINS_AHB(AS_PIN)};
static const pin WISHBONE_PINS[] = {PINS_WISHBONE(AS_PIN)};
static const pin AXI_LITE_PINS[] = {PINS_AXI_LITE(AS_PIN)};
G_STATIC_ASSERT(G_N_ELEMENTS(AXI_LITE_PINS) <= WIRING_MOST_PINS);

typedef struct {
    const char *name;
    const pin *pins;
    unsigned pin_count;
} bus;

static const bus BUSES[] = {
    {"AHB", AHB_PINS, G_N_ELEMENTS(AHB_PINS)},
    {"Wishbone", WISHBONE_PINS, G_N_ELEMENTS(WISHBONE_PINS)},
    {"AXI4-Lite", AXI_LITE_PINS, G_N_ELEMENTS(AXI_LITE_PINS)},
};

typedef enum {
    PORT_BUS,
    PORT_FETCH,
    PORT_RETIRE,
} port_kind;

static const char *const PIN_PREFIXES[] = {"", "fetch_", "retire_"};
static const char *const PORT_NAMES[] = {"bus", "instruction bus", "retirement port"};

#define FETCH_PORTS "(^|[._])(i|ibus[a-z0-9]*|imem|iwb|iahb|iaxi|icode|inst|instr|fetch)[._]"
#define RETIRE_PORTS "(rvfi|retired?|commit|laststage)[._]?$"
#define CLOCKS "hclk aclk clk clock sys_clk i_clk"
#define LOW_RESETS "hresetn hreset_n aresetn resetn reset_n rstn rst_n rst_ni nreset nrst"
#define HIGH_RESETS "reset rst hreset areset sys_rst i_reset i_rst"

typedef struct {
    const bus *bus;
    const wave_signal *first; /* The signal for its first pin. */
    char *prefix;
} port;

typedef struct {
    wiring *w;
    const wiring_request *request;
    GHashTable *chosen; /* Of wave_signal, by the name of a pin. */
    port ports[3];      /* By port_kind; `bus` is NULL if there is none. */
} finder;

static void finder_clear(finder *f)
{
    g_hash_table_unref(f->chosen);
    for (size_t i = 0; i < G_N_ELEMENTS(f->ports); i++)
        g_free(f->ports[i].prefix);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(finder, finder_clear)

static port_kind kind_of(const pin *p)
{
    if (g_str_has_prefix(p->name, PIN_PREFIXES[PORT_FETCH]))
        return PORT_FETCH;
    return g_str_has_prefix(p->name, PIN_PREFIXES[PORT_RETIRE]) ? PORT_RETIRE : PORT_BUS;
}

static const pin *first_pin(const bus *b, port_kind kind)
{
    const pin *p = b->pins;
    while (kind_of(p) != kind)
        p++;
    return p;
}

static bool is_pin(const char *name)
{
    for (const bus *b = BUSES; b < BUSES + G_N_ELEMENTS(BUSES); b++)
        for (unsigned i = 0; i < b->pin_count; i++)
            if (strcmp(b->pins[i].name, name) == 0)
                return true;
    return g_strv_contains((const char *const[]){"clock", "reset", "reset_n", NULL}, name);
}

static bool read_choices(finder *f, GError **error)
{
    for (const char *const *choice = f->request->choices; *choice != NULL; choice++) {
        g_auto(GStrv) parts = g_strsplit(*choice, "=", 2);
        g_autofree char *name = parts[0] ? g_ascii_strdown(g_strstrip(parts[0]), -1) : NULL;
        if (name == NULL || parts[1] == NULL || !is_pin(name)) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "'%s' is not PIN=PATH for one of the observer's pins, such as "
                        "haddr=tb.bus.address, clock=tb.clk or reset_n=tb.rstn",
                        *choice);
            return false;
        }
        const char *path = g_strstrip(parts[1]);
        g_autofree char *scoped = g_strjoin(".", f->request->scope, path, NULL);
        const wave_signal *signal = *scoped ? signals_at(f->w->signals, scoped, NULL) : NULL;
        if (signal == NULL && (signal = signals_at(f->w->signals, path, error)) == NULL)
            return false;
        g_hash_table_insert(f->chosen, g_steal_pointer(&name), (void *)signal);
    }
    return true;
}

static const wave_signal *signal_of(const finder *f, const port *at, const pin *p)
{
    const signals *s = f->w->signals;
    const wave_signal *signal = g_hash_table_lookup(f->chosen, p->name);
    if (signal == NULL && at->prefix != NULL)
        signal = signals_find(s, at->first->scope, at->prefix, p->usual_names, 0);
    if (signal != NULL || at->prefix == NULL)
        return signal;
    /* Wishbone's own names for its data depend on the side that they are seen from. */
    if (g_str_has_prefix(p->name, "dat_") && at->first->direction != 0) {
        bool output = (at->first->direction == 'o') == (strcmp(p->name, "dat_w") == 0);
        return signals_find(s, at->first->scope, at->prefix, "dat data", output ? 'o' : 'i');
    }
    return strcmp(p->name, "instruction") == 0
               ? signals_find(s, at->first->scope, "", "mem_instr instr", 0)
               : NULL;
}

static const pin *first_missing(const finder *f, const port *at, port_kind kind)
{
    for (const pin *p = at->bus->pins; p < at->bus->pins + at->bus->pin_count; p++)
        if (kind_of(p) == kind && p->role == PIN_NEEDED && signal_of(f, at, p) == NULL)
            return p;
    return NULL;
}

static bool same_nets(const finder *f, const port *a, const port *b, port_kind kind)
{
    for (const pin *p = a->bus->pins; p < a->bus->pins + a->bus->pin_count; p++)
        if (kind_of(p) == kind && p->role == PIN_NEEDED &&
            (a->bus != b->bus || !signals_same(signal_of(f, a, p), signal_of(f, b, p))))
            return false;
    return true;
}

static unsigned count_signals(const finder *f, const port *at)
{
    unsigned count = 0;
    for (unsigned i = 0; i < at->bus->pin_count; i++)
        count += signal_of(f, at, &at->bus->pins[i]) != NULL;
    return count;
}

static bool in_scope(const finder *f, const char *scope, bool below)
{
    if (f->request->scope == NULL)
        return true;
    g_autofree char *path = g_strdup(scope);
    for (char *dot = path + strlen(path); dot != NULL; dot = below ? strrchr(path, '.') : NULL) {
        *dot = '\0';
        if (signals_path_ends(path, f->request->scope))
            return true;
    }
    return false;
}

static bool is_of_kind(const port *at, port_kind kind)
{
    const char *dot = strrchr(at->first->scope, '.');
    g_autofree char *name = g_strconcat(*at->prefix ? "" : (dot ? dot : at->first->scope),
                                        *at->prefix ? "" : ".", at->prefix, NULL);
    return g_regex_match_simple(kind == PORT_RETIRE ? RETIRE_PORTS : FETCH_PORTS, name,
                                G_REGEX_CASELESS, 0) == (kind != PORT_BUS);
}

/* Takes a port in place of the one found so far, unless that is a better view of the same nets. */
static bool consider(finder *f, port *candidate, port_kind kind, GError **error)
{
    port *best = &f->ports[kind];
    bool whole = first_missing(f, candidate, kind) == NULL;
    bool best_whole = best->bus != NULL && first_missing(f, best, kind) == NULL;
    if (whole && best_whole && !same_nets(f, best, candidate, kind)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "the %s could be that of %s or that of %s: choose with --scope, or with "
                    "--signal %s=PATH",
                    PORT_NAMES[kind], best->first->path, candidate->first->path,
                    first_pin(best->bus, kind)->name);
        return false;
    }
    if (best->bus == NULL || whole > best_whole ||
        (whole == best_whole && count_signals(f, candidate) > count_signals(f, best))) {
        port worse = *best;
        *best = *candidate;
        *candidate = worse;
    }
    return true;
}

/* A port is chosen by its first pin, or by its second if one signal serves as both. */
static bool take_chosen(finder *f, const bus *b, port_kind kind)
{
    const pin *p = first_pin(b, kind);
    const wave_signal *first = g_hash_table_lookup(f->chosen, p[0].name);
    const wave_signal *chosen = first ? first : g_hash_table_lookup(f->chosen, p[1].name);
    char *prefix = chosen != NULL ? signals_prefix(chosen, p[0].usual_names) : NULL;
    if (prefix == NULL && first == NULL)
        return false;
    if (prefix == NULL)
        prefix = signals_prefix(chosen, p[1].usual_names);
    g_free(f->ports[kind].prefix);
    f->ports[kind] = (port){b, chosen, prefix != NULL ? prefix : g_strdup("")};
    return true;
}

static bool search(finder *f, port_kind kind, bool below, GError **error)
{
    const GPtrArray *all = f->w->signals->all;
    size_t bus_count = kind == PORT_RETIRE ? 1 : G_N_ELEMENTS(BUSES);
    for (const bus *b = BUSES; b < BUSES + bus_count; b++) {
        if (take_chosen(f, b, kind))
            return true;
    }
    for (const bus *b = BUSES; b < BUSES + bus_count; b++) {
        for (guint i = 0; i < all->len; i++) {
            port at = {b, all->pdata[i], NULL};
            at.prefix = signals_prefix(at.first, first_pin(b, kind)->usual_names);
            bool sound = at.prefix == NULL || !in_scope(f, at.first->scope, below) ||
                         !is_of_kind(&at, kind) || consider(f, &at, kind, error);
            g_free(at.prefix);
            if (!sound)
                return false;
        }
    }
    return true;
}

/* Looks in the scope itself before those below it. */
static bool find_port(finder *f, port_kind kind, bool needed, GError **error)
{
    const port *found = &f->ports[kind];
    if (!search(f, kind, false, error) || (found->bus == NULL && !search(f, kind, true, error)))
        return false;
    if (found->bus != NULL || !needed)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "there is no %s%s%s: dump one, or name its signals with --signal PIN=PATH",
                kind == PORT_RETIRE ? "retirement port (rvfi_valid and rvfi_pc_rdata, say)"
                                    : "AHB, Wishbone or AXI4-Lite bus",
                f->request->scope ? " in scope " : "", f->request->scope ? f->request->scope : "");
    return false;
}

static bool is_needed(const finder *f, const pin *p)
{
    if (p->role == PIN_TELLS_FETCH)
        return f->request->code && f->request->platform->tap == FILTER_TAP_BUS &&
               f->ports[PORT_FETCH].bus == NULL;
    if (p->role == PIN_OPTIONAL)
        return f->w->marks_jumps && strcmp(p->name, "hburst") == 0;
    return p->role == PIN_NEEDED || (p->role != PIN_TIED_HIGH && f->request->data);
}

/* Names all that the port of the pin `first` lacks. */
static void refuse_port(const finder *f, const pin *first, GError **error)
{
    port_kind kind = kind_of(first);
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) options = g_string_new(NULL);
    for (const pin *p = first; p < f->w->pins + f->w->pin_count; p++) {
        if (kind_of(p) != kind || !is_needed(f, p) || signal_of(f, &f->ports[kind], p) != NULL)
            continue;
        g_string_append_printf(names, "%s%s%s", p > first ? " and no " : "", p->name,
                               p->role == PIN_TELLS_FETCH ? ", which tells fetches from data" : "");
        g_string_append_printf(
            options, " --signal %s=PATH%s", p->name,
            g_str_has_suffix(p->name, "stb") ? " (its cyc, if that serves as both)" : "");
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "the %s of %s has no %s: dump what is missing, or name it with%s%s",
                PORT_NAMES[kind], f->ports[kind].first->path, names->str, options->str,
                f->request->scope == NULL ? "; if that is not the CPU's, choose with --scope" : "");
}

static bool assign_pins(finder *f, GError **error)
{
    wiring *w = f->w;
    for (unsigned i = 0; i < w->pin_count; i++) {
        const pin *p = &w->pins[i];
        const port *at = &f->ports[kind_of(p)];
        if (at->bus == NULL || (p->role == PIN_VALUE && !f->request->data))
            continue;
        const wave_signal *signal = w->sources[i] = signal_of(f, at, p);
        if (signal == NULL && is_needed(f, p)) {
            refuse_port(f, p, error);
            return false;
        }
        uint32_t bits = signal != NULL ? signal->end_bit - signal->lowest_bit : p->bits;
        if (p->role == PIN_VALUE ? bits != p->bits : p->bits == 1 && bits != 1) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "%s has %u bits, and the observer's %s has %u%s", signal->path, bits,
                        p->name, p->bits,
                        bits > p->bits ? ": choose among them, as PATH[2] or PATH[31:0]" : "");
            return false;
        }
    }
    return true;
}

/* These replayers have a port for fetches, which one bus for code and data must feed too. */
static void share_bus(wiring *w, bool pipelined)
{
    for (unsigned i = 0; i < w->pin_count; i++)
        if (kind_of(&w->pins[i]) == PORT_FETCH)
            w->sources[i] = w->sources[wiring_pin(w, w->pins[i].name + strlen("fetch_"))];
    bool wishbone = w->pins == WISHBONE_PINS;
    w->fetch_pin = wiring_pin(w, wishbone ? "fetch_stb" : "fetch_arvalid");
    w->teller_pin = wiring_pin(w, wishbone ? "instruction" : "arprot");
    w->teller_bit = wishbone ? 1 : 4;
    /* Where answers come later, the tap must see every request to pair them up. */
    w->data_pin = wishbone && !pipelined ? wiring_pin(w, "stb") : WIRING_NO_PIN;
}

static bool choose_replayer(finder *f, GError **error)
{
    wiring *w = f->w;
    bool split = f->ports[PORT_FETCH].bus != NULL;
    bool big_endian = g_str_has_prefix(f->request->platform->isa, "sparc") && f->request->data;
    bool pipelined = f->request->platform->pipelined_wishbone ||
                     (w->pins == WISHBONE_PINS && (w->sources[wiring_pin(w, "stall")] != NULL ||
                                                   w->sources[wiring_pin(w, "fetch_stall")]));
    if ((big_endian || w->marks_jumps) && (split || w->pins != AHB_PINS)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s can be replayed only from one AHB bus for code and data",
                    big_endian ? "big-endian data" : "a core's marks");
        return false;
    }
    if (w->pins == AHB_PINS) {
        w->replayer = split            ? "sim/replay-ahb-split"
                      : big_endian     ? "sim/replay-ahb-big"
                      : w->marks_jumps ? "sim/replay-ahb-marked"
                                       : "sim/replay-ahb";
        return true;
    }
    w->classic = w->pins == WISHBONE_PINS && !pipelined;
    w->replayer = w->pins == AXI_LITE_PINS ? "sim/replay-axi-lite"
                  : pipelined              ? "sim/replay-wishbone-pipelined"
                                           : "sim/replay-wishbone";
    if (!split && f->ports[PORT_BUS].bus != NULL)
        share_bus(w, pipelined);
    return true;
}

/* The first of these names in the port's scope, or else in those around it. */
static const wave_signal *find_around(const finder *f, const port *at, const char *names,
                                      size_t *depth)
{
    g_autofree char *scope = g_strdup(at->first->scope);
    for (char *dot = scope + strlen(scope); dot != NULL; dot = strrchr(scope, '.')) {
        *dot = '\0';
        const wave_signal *signal = signals_find(f->w->signals, scope, at->prefix, names, 0);
        if (signal == NULL)
            signal = signals_find(f->w->signals, scope, "", names, 0);
        if (signal == NULL)
            signal = signals_find(f->w->signals, scope, "wb_", names, 0);
        *depth = strlen(scope) + 1;
        if (signal != NULL)
            return signal;
    }
    *depth = 0;
    return NULL;
}

static bool find_clock_and_reset(finder *f, GError **error)
{
    wiring *w = f->w;
    const port *at = f->ports;
    while (at->bus == NULL)
        at++;
    size_t low_depth = 0;
    size_t high_depth = 0;
    const wave_signal *low = g_hash_table_lookup(f->chosen, "reset_n");
    const wave_signal *high = g_hash_table_lookup(f->chosen, "reset");
    if (low == NULL && high == NULL) {
        low = find_around(f, at, LOW_RESETS, &low_depth);
        high = find_around(f, at, HIGH_RESETS, &high_depth);
    }
    w->reset_low = low != NULL && low_depth >= high_depth;
    w->sources[WIRING_RESET_SLOT] = w->reset_low ? low : high;
    const wave_signal *clock = g_hash_table_lookup(f->chosen, "clock");
    w->sources[WIRING_CLOCK_SLOT] = clock ? clock : find_around(f, at, CLOCKS, &low_depth);
    if (w->sources[WIRING_CLOCK_SLOT] == NULL)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "there is no clock beside %s: dump it, or name it with --signal clock=PATH",
                    at->first->path);
    return w->sources[WIRING_CLOCK_SLOT] != NULL;
}

static bool find_all(finder *f, GError **error)
{
    const wiring_request *request = f->request;
    bool bus_code = request->code && request->platform->tap == FILTER_TAP_BUS;
    const port *ports = f->ports;
    if (!read_choices(f, error) ||
        (request->code && !bus_code && !find_port(f, PORT_RETIRE, true, error)) ||
        (bus_code && !find_port(f, PORT_FETCH, false, error)))
        return false;
    if ((request->data || (ports[PORT_FETCH].bus == NULL && ports[PORT_RETIRE].bus == NULL)) &&
        !find_port(f, PORT_BUS, true, error))
        return false;
    const bus *b = ports[PORT_BUS].bus != NULL ? ports[PORT_BUS].bus : ports[PORT_FETCH].bus;
    if (ports[PORT_FETCH].bus != NULL && ports[PORT_FETCH].bus != b) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "code is on %s and data on %s, and an observer taps one kind of bus: watch "
                    "them in two runs",
                    ports[PORT_FETCH].bus->name, b->name);
        return false;
    }
    f->w->pins = b != NULL ? b->pins : AHB_PINS;
    f->w->pin_count = b != NULL ? b->pin_count : G_N_ELEMENTS(AHB_PINS);
    f->w->marks_jumps = bus_code && request->platform->marks_jumps;
    return assign_pins(f, error) && choose_replayer(f, error) && find_clock_and_reset(f, error);
}

static void connect_slot(vcd *v, const wiring *w, unsigned slot)
{
    const wave_signal *signal = w->sources[slot];
    bool is_address = slot < w->pin_count && w->pins[slot].bits == 32;
    /* An address may leave out its two low bits, and may then be numbered from 0. */
    uint32_t shift = is_address && signal->lowest_bit <= 2 ? signal->lowest_bit : 0;
    if (is_address && signal->end_bit == 30 && signal->lowest_bit == 0)
        shift = 2;
    for (guint i = 0; i < signal->pieces->len; i++) {
        const vcd_variable *piece = signal->pieces->pdata[i];
        uint32_t first = MAX(piece->lowest_bit, signal->lowest_bit);
        uint32_t end = MIN(piece->lowest_bit + piece->bits, signal->end_bit);
        if (first < end)
            vcd_connect(v, piece, first - piece->lowest_bit, end - first, slot,
                        first - signal->lowest_bit + shift);
    }
}

wiring *wiring_new(vcd *v, const wiring_request *request, GError **error)
{
    g_autoptr(wiring) w = g_new0(wiring, 1);
    w->signals = signals_new(v);
    w->fetch_pin = w->data_pin = w->teller_pin = WIRING_NO_PIN;
    g_auto(finder)
        f = {w, request, .chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    if (!find_all(&f, error)) {
        g_prefix_error(error, "%s: ", vcd_path(v));
        return NULL;
    }
    for (unsigned slot = 0; slot < VCD_MOST_SLOTS; slot++)
        if (w->sources[slot] != NULL)
            connect_slot(v, w, slot);
    return g_steal_pointer(&w);
}

void wiring_free(wiring *w)
{
    if (w == NULL)
        return;
    signals_free(w->signals);
    g_free(w);
}

int wiring_pin(const wiring *w, const char *name)
{
    for (unsigned i = 0; i < w->pin_count; i++)
        if (strcmp(w->pins[i].name, name) == 0)
            return (int)i;
    return WIRING_NO_PIN;
}
