/* SPDX-License-Identifier: Apache-2.0 */
/* What the start-up code asks of a C library, so that kept images hold no code but ours. */
void _exit(int status);

void __libc_init_array(void)
{
}

void exit(int status)
{
    _exit(status);
}
