/* SPDX-License-Identifier: Apache-2.0 */
/* Hands events to a sink in batches. */
#include "host/timeline/outlet.h"

void outlet_flush(outlet *o)
{
    if (o->count > 0 && !o->closed)
        o->closed = !o->sink(o->context, o->batch, o->count);
    o->count = 0;
}
