/* SPDX-License-Identifier: Apache-2.0 */
/* Searches in an array, a text and a tree. */
#include "study.h"

#include <stddef.h>

#define KEYS 15
#define LETTERS 8
#define NODES 7

KERNEL int binary_search(const int *keys, int key)
{
    int low = 0;
    int high = KEYS;
#pragma loopbound min 1 max 4
    while (low < high) {
        int middle = (low + high) >> 1;
        if (keys[middle] == key)
            return middle;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

void binary_search_trial(unsigned input)
{
    static const int keys[KEYS] = {1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29};
    assert(binary_search(keys, (int)input) == (input % 2 ? (int)input / 2 : -1));
}

/* Counts the places where a word of three letters stands. */
KERNEL int find_word(const char *text, const char *word)
{
    int found = 0;
#pragma loopbound min 6 max 6
    for (int at = 0; at <= LETTERS - 3; at++) {
        if (text[at] == word[0] && text[at + 1] == word[1] && text[at + 2] == word[2])
            found++;
    }
    return found;
}

void find_word_trial(unsigned input)
{
    char text[LETTERS];
    for (int i = 0; i < LETTERS; i++)
        text[i] = input >> i & 1 ? 'a' : 'b';
    assert(find_word(text, "aaa") == __builtin_popcount(input & input >> 1 & input >> 2));
}

typedef struct tree {
    const struct tree *left, *right;
} tree;

KERNEL int tree_height(const tree *t)
{
    if (t == NULL)
        return 0;
    int left = tree_height(t->left);
    int right = tree_height(t->right);
    return 1 + (left > right ? left : right);
}

/* Each bit of the input keeps one node of a full tree. */
void tree_height_trial(unsigned input)
{
    tree nodes[NODES];
    for (unsigned i = 0; i < NODES; i++) {
        nodes[i].left = input >> (2 * i + 1) & 1 ? &nodes[2 * i + 1] : NULL;
        nodes[i].right = input >> (2 * i + 2) & 1 ? &nodes[2 * i + 2] : NULL;
    }
    assert(tree_height(input & 1 ? nodes : NULL) <= 3);
}
