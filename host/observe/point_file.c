/* SPDX-License-Identifier: Apache-2.0 */
/* Writes and reads the columns Address, ID, R/W, Type, Size, Displ, FSize and Name. */
#include "host/observe/point_file.h"

#include "extract/points.h"
#include "host/error.h"
#include "host/format.h"
#include "host/text.h"

#include <string.h>

#define LIMIT_BYTES (16U << 20)
#define MARK "# Bystander points "
#define VERSION 1

enum {
    ADDRESS,
    ID,
    DIRECTION,
    TYPE,
    SIZE,
    DISPLACEMENT,
    CODE_SIZE,
    COLUMN_COUNT
};

enum {
    TYPE_INSTRUCTION,
    TYPE_STATIC,
    TYPE_LOCAL,
    TYPE_STACK,
};

static const struct {
    const char *title;
    unsigned base;
    int64_t least, most;
    const char *expected;
} COLUMNS[] = {
    {"Address", 16, 0, UINT32_MAX, "a hexadecimal address of 32 bits"},
    {"ID", 10, 0, UINT32_MAX, "a decimal number"},
    {"R/W", 10, 0, 2, "0 (read), 1 (write) or 2 (both)"},
    {"Type", 10, 0, TYPE_STACK, "0 (instruction), 1 (global or static) or 2 (local)"},
    {"Size", 10, 1, UINT32_MAX, "a decimal number of bytes, above 0"},
    {"Displ", 10, -INT32_MAX, INT32_MAX, "a decimal number of bytes below the frame pointer"},
    {"FSize", 16, 1, UINT32_MAX, "a hexadecimal number of bytes, above 0"},
};

/* By type. */
static const int COLUMNS_USED[] = {SIZE, DISPLACEMENT, COLUMN_COUNT, SIZE};

/* By R/W. */
static const unsigned ACCESS[] = {OBJECT_READS, OBJECT_WRITES, OBJECT_READS | OBJECT_WRITES};

typedef struct {
    int64_t cells[COLUMN_COUNT];
    const char *name; /* Or NULL. */
    unsigned line;
} row;

/* A function's exits follow from its entry, so they have no rows but at the end of a span. */
static GArray *rows_of(image *img, const object *o)
{
    g_autoptr(GArray) points = points_of(img, o);
    GArray *rows = g_array_new(false, false, sizeof(row));
    for (guint i = 0; i < points->len; i++) {
        const point *p = &g_array_index(points, point, i);
        row r = {.cells = {[ADDRESS] = p->address}};
        if (p->kind == POINT_MEMORY || p->kind == POINT_SLOT) {
            r.cells[DIRECTION] = p->owner->access - 1;
            r.cells[TYPE] = p->slot ? TYPE_LOCAL : TYPE_STATIC;
            r.cells[SIZE] = p->size_bytes;
            r.cells[DISPLACEMENT] = p->slot ? -(int64_t)p->slot->offset_bytes : 0;
            r.cells[CODE_SIZE] = p->slot ? p->slot->end - p->slot->first : 0;
        } else if (p->kind == POINT_STACK) {
            r.cells[TYPE] = TYPE_STACK;
        }
        if (p->kind != POINT_EXIT || p->owner != o)
            g_array_append_val(rows, r);
    }
    return rows;
}

static void append_rows(GString *text, image *img, const object *o, guint id)
{
    g_autoptr(GArray) rows = rows_of(img, o);
    for (guint i = 0; i < rows->len; i++) {
        row *r = &g_array_index(rows, row, i);
        r->cells[ID] = id;
        g_string_append_printf(text, "%08" G_GINT64_MODIFIER "x", r->cells[ADDRESS]);
        for (int k = ID; k < COLUMN_COUNT; k++) {
            if (k >= COLUMNS_USED[r->cells[TYPE]])
                g_string_append(text, "     -");
            else if (COLUMNS[k].base == 16)
                g_string_append_printf(text, " %5" G_GINT64_MODIFIER "x", r->cells[k]);
            else
                g_string_append_printf(text, " %5" G_GINT64_FORMAT, r->cells[k]);
        }
        g_string_append_printf(text, "  %s%s\n", o->kind == OBJECT_STACK ? "@" : "", o->name);
    }
}

char *point_file_text(image *img, const GPtrArray *objects)
{
    GString *text = g_string_new(MARK G_STRINGIFY(
        VERSION) "\n"
                 "# R/W    0 read, 1 write, 2 both\n"
                 "# Type   0 instruction, 1 global or static, 2 local, 3 stack depth\n"
                 "# Displ  a local's bytes below the frame pointer, while the FSize bytes of "
                 "code at Address run\n"
                 "# Address and FSize are hexadecimal. Rows with one ID and Name are one "
                 "object.\n"
                 "#Address");
    for (int k = ID; k < COLUMN_COUNT; k++)
        g_string_append_printf(text, " %5s", COLUMNS[k].title);
    g_string_append(text, "  Name\n");
    for (guint i = 0; i < objects->len; i++)
        append_rows(text, img, objects->pdata[i], i);
    return g_string_free(text, false);
}

typedef struct {
    const char *path;
    image *img;
    GArray *rows;
    GPtrArray *objects;
    GHashTable *known;              /* From an object's kind and name to the object. */
    guint places[COLUMN_COUNT + 1]; /* Of each column and of the name, among a row's cells. */
} loader;

G_GNUC_PRINTF(4, 5)
static bool fail(const loader *l, unsigned line, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s:%u: %s", l->path, line, text);
    return false;
}

static bool read_cell(const char *cell, int column, int64_t *value)
{
    static const char *const directions[] = {"r", "w", "rw"};
    for (int i = 0; i < 3 && column == DIRECTION; i++) {
        *value = i;
        if (g_ascii_strcasecmp(cell, directions[i]) == 0)
            return true;
    }
    bool prefixed = g_ascii_strncasecmp(cell, "0x", 2) == 0;
    return g_ascii_string_to_signed(cell + (prefixed ? 2 : 0), prefixed ? 16 : COLUMNS[column].base,
                                    COLUMNS[column].least, COLUMNS[column].most, value, NULL);
}

/* Leaves the name last. It may hold blanks and commas, so the first cell shows the separator. */
static void split(char *line, GPtrArray *cells)
{
    const char *after = line + strcspn(line, " \t,;|");
    after += strspn(after, " ");
    if (*after && strchr(",;|", *after)) {
        text_cells(line, *after, cells);
        return;
    }
    g_ptr_array_set_size(cells, 0);
    while (*line && *line != '#') {
        /* A spreadsheet leaves the unused cells before a name empty. */
        bool name = cells->len == COLUMN_COUNT;
        size_t length = name ? strlen(line) : strcspn(line, " \t");
        size_t gap = strspn(line + length, " \t");
        bool tabs = cells->len >= TYPE && strspn(line + length, "\t") == gap;
        g_ptr_array_add(cells, line);
        line[length] = '\0';
        line += length + gap;
        for (; tabs && gap > 1 && cells->len < COLUMN_COUNT && !g_ascii_isxdigit(*line); gap--)
            g_ptr_array_add(cells, "");
    }
}

static bool read_row(loader *l, GPtrArray *cells, unsigned line, GError **error)
{
    row r = {.line = line};
    for (int k = 0; k < COLUMNS_USED[r.cells[TYPE]]; k++) {
        const char *cell = l->places[k] < cells->len ? cells->pdata[l->places[k]] : "";
        if (!read_cell(cell, k, &r.cells[k]))
            return fail(l, line, error, "%s is '%.40s'; write %s", COLUMNS[k].title, cell,
                        COLUMNS[k].expected);
    }
    char *name =
        l->places[COLUMN_COUNT] < cells->len ? cells->pdata[l->places[COLUMN_COUNT]] : NULL;
    if (name && *name && *name != '#' && strcmp(name, "-") != 0)
        r.name = g_strchomp(g_strdelimit(name, "#", '\0'));
    if (r.cells[TYPE] == TYPE_INSTRUCTION)
        r.cells[DIRECTION] = 0;
    g_array_append_val(l->rows, r);
    return true;
}

/* A header that names Address and Type says where each column is. Others are passed over. */
static void read_header(loader *l, const GPtrArray *cells)
{
    guint places[COLUMN_COUNT + 1];
    for (guint k = 0; k <= COLUMN_COUNT; k++) {
        const char *title = k < COLUMN_COUNT ? COLUMNS[k].title : "Name";
        places[k] = G_MAXUINT;
        for (guint i = cells->len; i-- > 0;)
            places[k] = g_ascii_strcasecmp(cells->pdata[i], title) == 0 ? i : places[k];
    }
    if (places[ADDRESS] == G_MAXUINT || places[TYPE] == G_MAXUINT)
        return;
    for (guint k = 0; k <= COLUMN_COUNT; k++) {
        bool taken = k == COLUMN_COUNT && cells->len > COLUMN_COUNT;
        for (guint other = 0; other <= COLUMN_COUNT; other++)
            taken = taken || places[other] == k;
        l->places[k] = places[k] != G_MAXUINT || taken ? places[k] : k;
    }
}

/* However damaged its address, a row is no title: it would be dropped without a word. */
static bool looks_like_row(const char *line)
{
    return g_regex_match_simple("([\\s,;|]+\"?[0-9]+\"?(?=[\\s,;|]|$)){3}", line, G_REGEX_RAW, 0);
}

static bool read_rows(loader *l, char *text, GError **error)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    unsigned number = 1;
    for (char *line = text_next_line(&text); line; line = text_next_line(&text), number++) {
        const char *mark = line + strspn(line, "\""); /* A spreadsheet may quote it. */
        if (g_str_has_prefix(mark, MARK) &&
            !format_check(l->path, "point file", g_ascii_strtoull(mark + strlen(MARK), NULL, 10),
                          VERSION, error))
            return false;
        line += strspn(line, "| ");
        if (line[strspn(line, "\"")] == '#' || line[strspn(line, "-|:,;\t ")] == '\0')
            continue;
        bool titles = l->rows->len == 0 && !looks_like_row(line);
        split(line, cells);
        int64_t value = 0;
        bool heading = titles && (cells->len < 2 || !read_cell(cells->pdata[1], ID, &value)) &&
                       (cells->len == 0 || !read_cell(cells->pdata[0], ADDRESS, &value));
        if (heading)
            read_header(l, cells);
        else if (!read_row(l, cells, number, error))
            return false;
    }
    return l->rows->len > 0 ||
           fail(l, 1, error, "no points; write rows of Address ID R/W Type Size Displ FSize");
}

static void adopt(loader *l, object *o)
{
    char *key = g_strdup_printf("%d %s", o->kind, o->name);
    object *earlier = g_hash_table_lookup(l->known, key);
    g_hash_table_insert(l->known, key, earlier ? earlier : o);
    if (!earlier) {
        g_ptr_array_add(l->objects, o);
        return;
    }
    earlier->access |= o->access;
    object_free(o);
}

/* The variable that is just these bytes, with its type; or NULL. */
static object *variable_at(image *img, uint32_t address, uint32_t size_bytes)
{
    uint32_t offset_bytes = 0;
    const char *name = image_symbol_at(img, address, &offset_bytes);
    g_autofree char *selector = name && offset_bytes == 0 ? g_strconcat(name, "@w", NULL) : NULL;
    g_autoptr(GPtrArray) found =
        selector ? selector_resolve(img, (const char *const[]){selector, NULL}, NULL) : NULL;
    const object *o = found && found->len == 1 ? found->pdata[0] : NULL;
    bool same = o && o->piece_count == 1 && o->address == address && o->size_bytes == size_bytes;
    return same ? g_ptr_array_steal_index(found, 0) : NULL;
}

static bool add_unnamed(loader *l, const row *r, GError **error)
{
    uint32_t address = (uint32_t)r->cells[ADDRESS];
    uint32_t size_bytes = (uint32_t)r->cells[SIZE];
    int64_t type = r->cells[TYPE];
    unsigned access = ACCESS[r->cells[DIRECTION]];
    if (type == TYPE_STACK)
        return fail(l, r->line, error, "Type is '3'; write %s", COLUMNS[TYPE].expected);
    g_autoptr(GError) cause = NULL;
    object *o = type == TYPE_STATIC ? variable_at(l->img, address, size_bytes) : NULL;
    if (!o)
        o = selector_address(l->img, address, type == TYPE_STATIC ? size_bytes : 1,
                             type == TYPE_STATIC ? access : 0, &cause);
    if (!o)
        return fail(l, r->line, error, "%s", cause->message);
    if (type == TYPE_LOCAL) {
        code_range range = {o->address,
                            (uint32_t)MIN(o->address + r->cells[CODE_SIZE], UINT32_MAX)};
        object_free(o);
        o = selector_slot(l->img, range, (int32_t)-r->cells[DISPLACEMENT], size_bytes, access);
    }
    o->access = type == TYPE_INSTRUCTION ? 0 : access;
    adopt(l, o);
    return true;
}

static bool same_rows(image *img, const object *o, const row *rows, guint count)
{
    g_autoptr(GArray) expected = rows_of(img, o);
    for (guint i = 0; i < expected->len && i < count; i++) {
        row *r = &g_array_index(expected, row, i);
        r->cells[ID] = rows[i].cells[ID];
        if (memcmp(r->cells, rows[i].cells, sizeof r->cells) != 0)
            return false;
    }
    return expected->len == count;
}

static guint group_length(const loader *l, guint first)
{
    const row *rows = (const row *)(void *)l->rows->data;
    guint end = first + 1;
    while (rows[first].name && end < l->rows->len && rows[end].cells[ID] == rows[first].cells[ID] &&
           g_strcmp0(rows[end].name, rows[first].name) == 0)
        end++;
    return end - first;
}

/* Takes the object that these rows describe out of `found`, if it is there. */
static bool take_matching(loader *l, GPtrArray *found, guint *next, const row *rows, guint count)
{
    for (guint tried = 0; tried < found->len; tried++, ++*next) {
        object **o = (object **)&found->pdata[*next % found->len];
        if (!*o || strcmp((*o)->name, rows->name + ((*o)->kind == OBJECT_STACK)) != 0)
            continue;
        if ((*o)->kind == OBJECT_VARIABLE || (*o)->kind == OBJECT_LOCAL)
            (*o)->access = ACCESS[rows->cells[DIRECTION]];
        if (same_rows(l->img, *o, rows, count)) {
            adopt(l, g_steal_pointer(o));
            return true;
        }
    }
    return false;
}

/* All the names are resolved together, which costs hardly more than one. */
static GPtrArray *resolve_names(const loader *l, GError **error)
{
    g_autoptr(GPtrArray) selectors = g_ptr_array_new_null_terminated(1, g_free, true);
    for (guint i = 0; i < l->rows->len; i += group_length(l, i)) {
        const row *r = &g_array_index(l->rows, row, i);
        bool data = r->cells[TYPE] == TYPE_STATIC || r->cells[TYPE] == TYPE_LOCAL;
        if (r->name)
            g_ptr_array_add(selectors,
                            g_strconcat(r->name, data && !strstr(r->name, "..") ? "@w" : "", NULL));
    }
    GPtrArray *found = selector_resolve(l->img, (const char *const *)selectors->pdata, error);
    if (!found)
        g_prefix_error(error, "%s: ", l->path);
    return found;
}

bool point_file_load(const char *path, image *img, GPtrArray *objects, GError **error)
{
    g_autofree char *text = text_load(path, LIMIT_BYTES, error);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(row));
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    loader l = {path, img, rows, objects, known, {0}};
    for (guint k = 0; k <= COLUMN_COUNT; k++)
        l.places[k] = k;
    g_autoptr(GPtrArray) found =
        text && read_rows(&l, text, error) ? resolve_names(&l, error) : NULL;
    if (!found)
        return false;
    for (guint i = 0; i < objects->len; i++) {
        object *o = objects->pdata[i];
        g_hash_table_insert(known, g_strdup_printf("%d %s", o->kind, o->name), o);
    }
    for (guint i = 0, next = 0; i < rows->len; i += group_length(&l, i)) {
        const row *r = &g_array_index(rows, row, i);
        if (!r->name && !add_unnamed(&l, r, error))
            return false;
        if (r->name && !take_matching(&l, found, &next, r, group_length(&l, i)))
            return fail(&l, r->line, error,
                        "these are not the points of '%s' in %s: the file is for another build, or "
                        "was edited; run `points -o` again, or remove the name",
                        r->name, image_name(img));
    }
    return true;
}
