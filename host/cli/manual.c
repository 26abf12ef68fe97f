/* SPDX-License-Identifier: Apache-2.0 */
/* Help, the man page and bash completion. */
#include "host/cli/manual.h"

#include "host/version.h"

#define LINE_WIDTH 79U
#define OPTION_WIDTH 24U

static const GOptionEntry *shown_option(const GArray *options, guint index)
{
    const GOptionEntry *o = &g_array_index(options, GOptionEntry, index);
    return o->description != NULL && !(o->flags & G_OPTION_FLAG_HIDDEN) ? o : NULL;
}

static char *spelling(const GOptionEntry *o)
{
    g_autofree char *letter = o->short_name ? g_strdup_printf("-%c, ", o->short_name) : NULL;
    return g_strconcat(letter != NULL ? letter : "", "--", o->long_name,
                       o->arg_description != NULL ? " " : NULL, o->arg_description, NULL);
}

/* Goes on from `column`; later lines start at `indent`, and the others end with `line_end`. */
static void print_wrapped(FILE *out, const char *text, size_t column, size_t indent,
                          const char *line_end)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word != NULL; word++) {
        if (word > words && column + 1 + strlen(*word) + strlen(line_end) > LINE_WIDTH) {
            fprintf(out, "%s\n%*s", line_end, (int)indent, "");
            column = indent;
        } else if (word > words) {
            column += (size_t)fprintf(out, " ");
        }
        column += (size_t)fprintf(out, "%s", *word);
    }
    fputc('\n', out);
}

void manual_list(FILE *out, const char *const *names, const cli_command *const *commands)
{
    for (size_t i = 0; commands[i] != NULL; i++) {
        size_t column = (size_t)fprintf(out, "  %-8s ", names[i]);
        print_wrapped(out, commands[i]->summary, column, column, "");
    }
}

void manual_help(const cli *c, const GArray *options)
{
    size_t column = (size_t)printf("Usage: bystander %s ", c->name);
    print_wrapped(stdout, c->command->usage, column, column, "");
    printf("\n%s.\n\nOptions:\n", c->command->summary);
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *o = shown_option(options, i);
        if (o == NULL)
            continue;
        g_autofree char *name = spelling(o);
        if (strlen(name) + 4 > OPTION_WIDTH)
            printf("  %s\n%*s", name, (int)OPTION_WIDTH, "");
        else
            printf("  %-*s", (int)OPTION_WIDTH - 2, name);
        print_wrapped(stdout, o->description, OPTION_WIDTH, OPTION_WIDTH, "");
    }
    puts("\nExample:");
    g_auto(GStrv) lines = g_strsplit(c->command->example, "\n", -1);
    for (char **line = lines; *line != NULL; line++)
        print_wrapped(stdout, *line, (size_t)printf("  "), 6, " \\");
}

/* A command states its options as it runs, and stops there. */
static void visit(const char *name, const cli_command *command, cli_visitor *visitor)
{
    g_auto(cli) c = {.name = name, .command = command, .visitor = visitor};
    bool went_on = command->run(&c, NULL);
    g_assert(!went_on);
}

static void print_roff(const char *before, const char *text, const char *after)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "\\", "\\e", 0);
    g_string_replace(plain, "-", "\\-", 0);
    g_string_replace(plain, "'", "\\(aq", 0);
    g_string_replace(plain, "\n", "\n\\&", 0);
    printf("%s\\&%s%s\n", before, plain->str, after);
}

static void describe_in_roff(const cli *c, const GArray *options)
{
    printf(".SS %s\n\\fBbystander %s\\fR\n", c->name, c->name);
    print_roff("", c->command->usage, "");
    print_roff(".PP\n", c->command->summary, ".");
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *o = shown_option(options, i);
        if (o == NULL || g_str_equal(o->long_name, "help"))
            continue;
        g_autofree char *name = spelling(o);
        print_roff(".TP\n\\fB", name, "\\fR");
        print_roff("", o->description, ".");
    }
    g_auto(GStrv) lines = g_strsplit(c->command->example, "\n", -1);
    puts(".PP\nExample:\n.RS 2");
    for (char **line = lines; *line != NULL; line++)
        print_roff(".br\n", *line, "");
    puts(".RE");
}

void manual_page(const char *const *names, const cli_command *const *commands)
{
    puts(".TH BYSTANDER 1 \"\" \"Bystander " BYSTANDER_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
         ".SH NAME\nbystander \\- time firmware to the cycle, without touching it\n"
         ".SH SYNOPSIS\n\\fBbystander\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR...]\n"
         ".SH DESCRIPTION\nAn observer on the bus of an FPGA SoC timestamps addresses taken from "
         "the firmware's ELF image. These commands run firmware under it, and turn its events "
         "into results.\n.PP\nA time is a number and a unit: ns, us, ms, s, min, h or cycles. A "
         "bare number is cycles. Results go to standard output, and all else to standard error.\n"
         ".SH COMMANDS");
    for (size_t i = 0; commands[i] != NULL; i++)
        visit(names[i], commands[i], describe_in_roff);
    puts(".SH EXIT STATUS\n.TP\n0\nDone, and every check held.\n"
         ".TP\n1\nA check did not hold, or the result is incomplete.\n"
         ".TP\n2\nBad usage or input.\n.TP\n3\nThe target or a tool failed.\n"
         ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nIf it is not empty, output is plain on a terminal "
         "too.");
}

/* A description that begins "a (the default), b or c" gives the words that its option takes. */
static char *choices_of(const GOptionEntry *o)
{
    g_autoptr(GRegex) aside = g_regex_new(" \\([^)]*\\)|^.*(?:: | on )", 0, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(aside, o->description, -1, 0, "", 0, NULL);
    if (!g_regex_match_simple("^[a-z0-9-]+(, [a-z0-9-]+)* or [a-z0-9-]+$", bare, 0, 0))
        return NULL;
    GString *words = g_string_new(bare);
    g_string_replace(words, " or ", " ", 0);
    g_string_replace(words, ",", "", 0);
    return g_string_free(words, FALSE);
}

static void describe_in_bash(const cli *c, const GArray *options)
{
    printf("    %s)\n        options='", c->name);
    for (guint i = 0; i < options->len; i++)
        if (shown_option(options, i) != NULL)
            printf(" --%s", shown_option(options, i)->long_name);
    puts("'");
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *o = shown_option(options, i);
        g_autofree char *choices = o != NULL && o->arg_description ? choices_of(o) : NULL;
        if (choices != NULL)
            printf("        [[ $previous == --%s ]] && words='%s'\n", o->long_name, choices);
    }
    puts("        ;;");
}

void manual_completion(const char *const *names, const cli_command *const *commands)
{
    g_autofree char *all = g_strjoinv(" ", (char **)names);
    puts("# shellcheck shell=bash\n# Completion for bystander. Where it has no words, bash offers "
         "files.\n_bystander() {\n"
         "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
         "    local options='--help --version' words=''\n"
         "    [[ $word == = ]] && word=''\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    ((COMP_CWORD > 1)) && case ${COMP_WORDS[1]} in");
    for (size_t i = 0; commands[i] != NULL; i++)
        visit(names[i], commands[i], describe_in_bash);
    printf("    esac\n    [[ $COMP_CWORD == 1 || $COMP_CWORD$previous == 2help ]] && words='%s'\n"
           "    [[ $word == -* ]] && words=$options\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
           "complete -o default -F _bystander bystander\n",
           all);
}
