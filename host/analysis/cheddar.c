/* SPDX-License-Identifier: Apache-2.0 */
/* Cheddar's files. The same names recur at several depths, so everything is read by its path. */
#include "host/analysis/cheddar.h"

#include "host/error.h"
#include "host/text.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>

#define MOST_URGENT 255
#define CORE "/cheddar/core_units/*/scheduling//"
#define EVENT_TIME "preceding-sibling::*[1][self::time_unit]"
#define LOAD_MARK "added load" /* A comment within a task, which Cheddar passes over. */
#define PROCESSOR "processor"
#define ADDRESS_SPACE "firmware"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathContext, xmlXPathFreeContext)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathObject, xmlXPathFreeObject)

static const char *const TIME_TAGS[TASK_TIMES] = {"capacity", "period",        "deadline",
                                                  "jitter",   "blocking_time", "start_time"};
static const char EDF[] = "EARLIEST_DEADLINE_FIRST_PROTOCOL";
static const char BY_PRIORITY[] = "POSIX_1003_HIGHEST_PRIORITY_FIRST_PROTOCOL";

/* Neither the network nor any entity's file is read. */
static xmlDoc *parse(const char *text, GError **error)
{
    xmlDoc *doc = xmlReadMemory(text, (int)strlen(text), NULL, NULL,
                                XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING |
                                    XML_PARSE_BIG_LINES);
    const xmlError *fault = xmlGetLastError();
    if (doc == NULL) {
        g_autofree char *reason = g_strdup(fault != NULL ? fault->message : "it is empty");
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "line %d: not XML: %s",
                    fault != NULL ? fault->line : 1, g_strchomp(reason));
    }
    return doc;
}

static xmlXPathObject *find(xmlXPathContext *paths, xmlNode *from, const char *path)
{
    return xmlXPathNodeEval(from, BAD_CAST path, paths);
}

/* "" if there is nothing there. The caller frees it. */
static char *text_at(xmlXPathContext *paths, xmlNode *from, const char *path)
{
    g_autoptr(xmlXPathObject) found = find(paths, from, path);
    xmlChar *text = xmlXPathCastToString(found);
    char *copy = g_strstrip(g_strdup((const char *)text));
    xmlFree(text);
    return copy;
}

static bool read_number(const char *tag, const char *text, int64_t *value, GError **error)
{
    if (g_ascii_string_to_signed(text, 10, 0, TASKSET_MAX_CYCLES, value, NULL))
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "<%s> is '%s', not a whole number", tag,
                text);
    return false;
}

static bool read_task(taskset *set, xmlXPathContext *paths, xmlNode *node, int64_t unit_cycles,
                      GError **error)
{
    if (!xmlStrEqual(node->name, BAD_CAST "periodic_task") &&
        !xmlStrEqual(node->name, BAD_CAST "sporadic_task")) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "<%s> cannot be analysed: make it a periodic or sporadic task", node->name);
        return false;
    }
    g_autofree char *name = text_at(paths, node, "name");
    task_spec *task = taskset_add(set, name, error);
    if (task == NULL)
        return false;
    task->id = text_at(paths, node, "@id");
    g_autofree char *comment = text_at(paths, node, "comment()");
    task->background = strcmp(comment, LOAD_MARK) == 0;
    for (task_time i = 0; i < TASK_TIMES; i++) {
        g_autofree char *text = text_at(paths, node, TIME_TAGS[i]);
        int64_t units = 0;
        if ((*text != '\0' || i <= TASK_PERIOD) && !read_number(TIME_TAGS[i], text, &units, error))
            return false;
        /* Cheddar writes 0 for what was not given. */
        if ((units > 0 || i <= TASK_PERIOD) &&
            !taskset_give(task, i, (unsigned __int128)units * (uint64_t)unit_cycles, error))
            return false;
    }
    g_autofree char *priority = text_at(paths, node, "priority");
    return *priority == '\0' || read_number("priority", priority, &task->urgency, error);
}

static bool read_scheduler(taskset *set, xmlXPathContext *paths, xmlNode *root, GError **error)
{
    g_autofree char *type = text_at(paths, root, CORE "scheduler_type");
    bool by_rate = strcmp(type, "RATE_MONOTONIC_PROTOCOL") == 0;
    if (by_rate || strcmp(type, "DEADLINE_MONOTONIC_PROTOCOL") == 0) {
        for (guint i = 0; i < set->tasks->len; i++) {
            task_spec *t = taskset_at(set, i);
            t->urgency =
                -t->cycles[by_rate || !t->given[TASK_DEADLINE] ? TASK_PERIOD : TASK_DEADLINE];
        }
    } else if (strcmp(type, EDF) == 0) {
        set->policy = TASKSET_EDF;
    } else if (*type != '\0' && strcmp(type, BY_PRIORITY) != 0) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s cannot be analysed: choose fixed priorities or EDF", type);
        return false;
    }
    return true;
}

static bool check_model(xmlXPathContext *paths, xmlNode *root, GError **error)
{
    static const char *const refusals[][2] = {
        {"not(/cheddar)", "it is XML, but not a Cheddar task set"},
        {"count(/cheddar/core_units/*) > 1", "it has several cores: give each a file of its own"},
        {"contains(" CORE "preemptive_type, 'NOT_PREEMPTIVE')",
         "its scheduler is not preemptive: make it so, and give <blocking_time>"},
        {"boolean(/cheddar/resources/*) and sum(/cheddar/tasks/*/blocking_time) = 0",
         "it has <resources> and no <blocking_time>: have Cheddar compute the blocking times"},
        {"boolean(/cheddar/dependencies/*[not(contains(type_of_dependency, 'RESOURCE'))])",
         "it has <dependencies>, and tasks must be independent: turn them into <jitter>"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_autoptr(xmlXPathObject) found = find(paths, root, refusals[i][0]);
        if (xmlXPathCastToBoolean(found)) {
            g_set_error_literal(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, refusals[i][1]);
            return false;
        }
    }
    return true;
}

bool cheddar_read_tasks(taskset *set, const char *text, int64_t unit_cycles, GError **error)
{
    g_autoptr(xmlDoc) doc = parse(text, error);
    if (doc == NULL)
        return false;
    g_autoptr(xmlXPathContext) paths = xmlXPathNewContext(doc);
    xmlNode *root = xmlDocGetRootElement(doc);
    if (!check_model(paths, root, error))
        return false;
    g_autoptr(xmlXPathObject) tasks = find(paths, root, "tasks/*");
    for (int i = 0; i < xmlXPathNodeSetGetLength(tasks->nodesetval); i++) {
        xmlNode *node = tasks->nodesetval->nodeTab[i];
        if (!read_task(set, paths, node, unit_cycles, error)) {
            g_prefix_error(error, "line %ld: ", xmlGetLineNo(node));
            return false;
        }
    }
    return read_scheduler(set, paths, root, error);
}

/* `children` is tags and their texts in turn, then NULL. */
static xmlNode *add(xmlNode *parent, const char *tag, const char *id, const char *const *children)
{
    xmlNode *node = xmlNewChild(parent, NULL, BAD_CAST tag, NULL);
    if (id != NULL)
        xmlNewProp(node, BAD_CAST "id", BAD_CAST id);
    for (; children != NULL && children[0] != NULL; children += 2)
        xmlNewTextChild(node, NULL, BAD_CAST children[0], BAD_CAST children[1]);
    return node;
}
#define CHILDREN(...) ((const char *const[]){__VA_ARGS__, NULL})

static void add_number(xmlNode *parent, const char *tag, int64_t value)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, value);
    xmlNewTextChild(parent, NULL, BAD_CAST tag, BAD_CAST text);
}

static void add_scheduling(xmlNode *parent, const char *type)
{
    add(add(parent, "scheduling", NULL, NULL), "scheduling_parameters", NULL,
        CHILDREN("scheduler_type", type, "quantum", "0", "preemptive_type", "PREEMPTIVE"));
}

static void add_machine(xmlNode *root, taskset_policy policy)
{
    add_scheduling(add(add(root, "core_units", NULL, NULL), "core_unit", "id_1",
                       CHILDREN("object_type", "CORE_OBJECT_TYPE", "name", "core", "speed", "1")),
                   policy == TASKSET_EDF ? EDF : BY_PRIORITY);
    xmlNode *processor =
        add(add(root, "processors", NULL, NULL), "mono_core_processor", "id_2",
            CHILDREN("object_type", "PROCESSOR_OBJECT_TYPE", "name", PROCESSOR, "processor_type",
                     "MONOCORE_TYPE", "migration_type", "NO_MIGRATION_TYPE"));
    xmlNewProp(add(processor, "core", NULL, NULL), BAD_CAST "ref", BAD_CAST "id_1");
    add_scheduling(add(add(root, "address_spaces", NULL, NULL), "address_space", "id_3",
                       CHILDREN("object_type", "ADDRESS_SPACE_OBJECT_TYPE", "name", ADDRESS_SPACE,
                                "cpu_name", PROCESSOR)),
                   "NO_SCHEDULING_PROTOCOL");
}

/* From 1 up, with no gaps. */
static int64_t rank_of(const taskset *set, const task_spec *task)
{
    g_autoptr(GHashTable) below = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < set->tasks->len; i++)
        if (taskset_at(set, i)->urgency <= task->urgency)
            g_hash_table_add(below, &taskset_at(set, i)->urgency);
    return g_hash_table_size(below);
}

/* The id that a task has in the file that we write. The caller frees it. */
static char *id_of(size_t index)
{
    return g_strdup_printf("id_%zu", index + 4);
}

char *cheddar_task_id(const taskset *set, size_t index)
{
    const char *own = taskset_at(set, index)->id;
    return own != NULL ? g_strdup(own) : id_of(index);
}

/* Rounds to the safe side. Added load has no deadline: under fixed priorities it gets one that it
 * cannot miss, and under EDF keeps the one that gives it its turn. */
static int64_t units_of(const taskset *set, const task_spec *task, task_time which,
                        int64_t unit_cycles)
{
    int64_t cycles = task->cycles[which];
    if (which != TASK_PERIOD && which != TASK_DEADLINE)
        return (cycles + unit_cycles - 1) / unit_cycles;
    bool unjudged = which == TASK_DEADLINE && task->background;
    /* A task that a trace showed only once has the longest period. */
    if (cycles == TASKSET_MAX_CYCLES || (unjudged && set->policy == TASKSET_FP))
        return MIN(TASKSET_MAX_CYCLES / unit_cycles, INT32_MAX);
    return MAX(cycles / unit_cycles, unjudged);
}

static bool add_task(xmlNode *tasks, const taskset *set, size_t index, int64_t unit_cycles,
                     GError **error)
{
    const task_spec *task = taskset_at(set, index);
    g_autofree char *id = id_of(index);
    g_autofree char *name = g_utf8_make_valid(task->name, -1);
    for (char *at = name; *at != '\0'; at++)
        *at = g_ascii_iscntrl(*at) ? ' ' : *at;
    xmlNode *node = add(tasks, "periodic_task", id,
                        CHILDREN("object_type", "TASK_OBJECT_TYPE", "name", name, "task_type",
                                 "PERIODIC_TYPE", "cpu_name", PROCESSOR, "address_space_name",
                                 ADDRESS_SPACE, "policy", "SCHED_FIFO"));
    if (task->background)
        xmlAddChild(node, xmlNewComment(BAD_CAST LOAD_MARK));
    for (task_time i = 0; i < TASK_TIMES; i++) {
        int64_t units = units_of(set, task, i, unit_cycles);
        if (units > INT32_MAX || (units == 0 && (i == TASK_PERIOD || i == TASK_DEADLINE))) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "the %s of '%s' does not fit a Cheddar file: choose a %s --unit",
                        TASK_TIME_NAMES[i], name, units == 0 ? "shorter" : "longer");
            return false;
        }
        add_number(node, TIME_TAGS[i], units);
    }
    int64_t rank = set->policy == TASKSET_FP ? rank_of(set, task) : 1;
    add_number(node, "priority", rank);
    if (rank > MOST_URGENT)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "Cheddar has only %d priorities, and this set needs more", MOST_URGENT);
    return rank <= MOST_URGENT;
}

bool cheddar_write_tasks(const taskset *set, int64_t unit_cycles, FILE *out, GError **error)
{
    g_autoptr(xmlDoc) doc = xmlNewDoc(BAD_CAST "1.0");
    xmlNode *root = xmlNewNode(NULL, BAD_CAST "cheddar");
    xmlDocSetRootElement(doc, root);
    doc->encoding = xmlStrdup(BAD_CAST "UTF-8");
    add_machine(root, set->policy);
    xmlNode *tasks = add(root, "tasks", NULL, NULL);
    for (guint i = 0; i < set->tasks->len; i++)
        if (!add_task(tasks, set, i, unit_cycles, error))
            return false;
    xmlDocFormatDump(out, doc, 1);
    return true;
}

static bool read_slot(xmlXPathContext *paths, xmlNode *node, const taskset *set, cheddar_slot *slot,
                      GError **error)
{
    g_autofree char *time = text_at(paths, node, EVENT_TIME);
    g_autofree char *reference = text_at(paths, node, "running_task/@ref");
    g_autofree char *name = text_at(paths, node, "running_task");
    if (!read_number("time_unit", time, &slot->unit, error))
        return false;
    for (slot->task = 0; slot->task < set->tasks->len; slot->task++) {
        const task_spec *task = taskset_at(set, slot->task);
        g_autofree char *id = cheddar_task_id(set, slot->task);
        if (*reference != '\0' ? strcmp(reference, id) == 0 : strcmp(name, task->name) == 0)
            return true;
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "'%s' is no task of the set: give the task file that this table was made from",
                *reference != '\0' ? reference : name);
    return false;
}

static int earlier_slot(const void *a, const void *b)
{
    int64_t difference = ((const cheddar_slot *)a)->unit - ((const cheddar_slot *)b)->unit;
    return (difference > 0) - (difference < 0);
}

/* A measured table may begin with a release whose task does not run at once. */
static bool add_first_release(xmlXPathContext *paths, xmlNode *root, GArray *slots, GError **error)
{
    g_autoptr(xmlXPathObject) events =
        find(paths, root, "//time_unit_event[normalize-space(type_of_event) = 'TASK_ACTIVATION']");
    cheddar_slot first = {g_array_index(slots, cheddar_slot, 0).unit, SIZE_MAX};
    for (int i = 0; i < xmlXPathNodeSetGetLength(events->nodesetval); i++) {
        g_autofree char *time = text_at(paths, events->nodesetval->nodeTab[i], EVENT_TIME);
        int64_t unit = 0;
        if (!read_number("time_unit", time, &unit, error))
            return false;
        first.unit = MIN(first.unit, unit);
    }
    if (first.unit < g_array_index(slots, cheddar_slot, 0).unit)
        g_array_prepend_val(slots, first);
    return true;
}

static GArray *read_schedule(xmlDoc *doc, const taskset *set, GError **error)
{
    g_autoptr(xmlXPathContext) paths = xmlXPathNewContext(doc);
    g_autoptr(xmlXPathObject) events =
        find(paths, xmlDocGetRootElement(doc),
             "//time_unit_event[normalize-space(type_of_event) = 'RUNNING_TASK']");
    g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(cheddar_slot));
    for (int i = 0; i < xmlXPathNodeSetGetLength(events->nodesetval); i++) {
        cheddar_slot slot;
        if (!read_slot(paths, events->nodesetval->nodeTab[i], set, &slot, error)) {
            g_prefix_error(error, "line %ld: ", xmlGetLineNo(events->nodesetval->nodeTab[i]));
            return NULL;
        }
        g_array_append_val(slots, slot);
    }
    g_array_sort(slots, earlier_slot);
    for (guint i = 1; i < slots->len; i++) {
        const cheddar_slot *slot = &g_array_index(slots, cheddar_slot, i);
        if (slot->unit == slot[-1].unit) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "two tasks run at time %" G_GINT64_FORMAT ": give one core's table",
                        slot->unit);
            return NULL;
        }
    }
    if (slots->len == 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "it has no RUNNING_TASK event: export the event table of a simulation");
    return slots->len > 0 && add_first_release(paths, xmlDocGetRootElement(doc), slots, error)
               ? g_steal_pointer(&slots)
               : NULL;
}

GArray *cheddar_load_schedule(const char *path, const taskset *set, GError **error)
{
    g_autofree char *text = text_load(path, TASKSET_MAX_FILE_BYTES, error);
    if (text == NULL)
        return NULL;
    g_autoptr(xmlDoc) doc = parse(text, error);
    GArray *slots = doc != NULL ? read_schedule(doc, set, error) : NULL;
    if (slots == NULL)
        g_prefix_error(error, "%s: ", path);
    return slots;
}
