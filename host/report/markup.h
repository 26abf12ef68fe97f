/* SPDX-License-Identifier: Apache-2.0 */
/* Any bytes as plain text in a document. The caller frees each result. */
#pragma once

/* Valid UTF-8 on one line: a control character becomes \xNN. The others build on it. */
char *markup_visible(const char *text);

/* For an element's content, or an attribute in either kind of quotes. */
char *markup_html(const char *text);
char *markup_markdown(const char *text);
char *markup_tex(const char *text);

/* A part of a dataref key: all but letters, digits and "_.-" become +NN. */
char *markup_key(const char *text);
