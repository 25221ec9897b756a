#include "nest.h"

#include <stdlib.h>

/* The length of a dimension counted from the end, where those that an operand lacks are 1. */
static int64_t length_from_end(const operand *o, int back)
{
    return back <= o->ndim ? o->shape[o->ndim - back] : 1;
}

int broadcast_shape(const operand *a, const operand *b, int64_t *shape)
{
    const int ndim = a->ndim > b->ndim ? a->ndim : b->ndim;
    for (int back = 3; back <= ndim; back++)
        shape[ndim - back] = length_from_end(length_from_end(a, back) == 1 ? b : a, back);
    return ndim;
}

static axis read_axis(call *c, const nest *n, int back)
{
    const operand *out = n->operands[n->count - 1];
    axis x = {.length = length_from_end(out, back)};
    for (int i = 0; i < n->count; i++) {
        const operand *o = n->operands[i];
        const int64_t length = length_from_end(o, back);
        if (length != 1 && length != x.length)
            refuse(c, PyExc_ValueError, "dimension -%d is %" PRId64 " in %s but %" PRId64 " in the result",
                   back, length, o->name, x.length);
        x.strides[i] = length == 1 ? 0 : o->strides[o->ndim - back];
    }
    return x;
}

static bool continues(const nest *n, const axis *inner, const axis *outer)
{
    bool even = true;
    for (int i = 0; i < n->count; i++)
        even &= (uint64_t)outer->strides[i] == (uint64_t)inner->strides[i] * (uint64_t)inner->length;
    return even;
}

static void sort_axes(nest *n)
{
    for (int i = 1; i < n->axis_count; i++)
        for (int k = i; k > 0 && n->axes[k].length > n->axes[k - 1].length; k--) {
            const axis longer = n->axes[k];
            n->axes[k] = n->axes[k - 1];
            n->axes[k - 1] = longer;
        }
}

typedef struct extent {
    uintptr_t begin, end;
} extent;

static extent extent_of(const operand *o)
{
    const int64_t size = (int64_t)plait_type_size(o->type);
    extent e = {(uintptr_t)o->data, (uintptr_t)o->data + (uintptr_t)size};
    for (int i = 0; i < o->ndim; i++)
        *(o->strides[i] < 0 ? &e.begin : &e.end) += (uintptr_t)((o->shape[i] - 1) * o->strides[i] * size);
    return e;
}

/* Whether each dimension steps over all that the ones with shorter strides span. */
static bool is_spread(const operand *o)
{
    for (int i = 0; i < o->ndim; i++) {
        int64_t span = 0;
        for (int k = 0; k < o->ndim; k++)
            if (k != i && llabs(o->strides[k]) <= llabs(o->strides[i]))
                span += (o->shape[k] - 1) * llabs(o->strides[k]);
        if (o->shape[i] > 1 && llabs(o->strides[i]) <= span)
            return false;
    }
    return true;
}

/* Plait sees one step at a time, so it cannot find what two steps share. */
static void check_across_steps(call *c, const nest *n)
{
    const operand *out = n->operands[n->count - 1];
    const extent written = extent_of(out);
    if (!is_spread(out))
        refuse(c, PyExc_ValueError, "the output %s may overlap itself", out->name);
    for (int i = 0; i < n->count - 1; i++) {
        const extent read = extent_of(n->operands[i]);
        if (size_of(n->operands[i]) > 0 && read.begin < written.end && written.begin < read.end)
            refuse(c, PyExc_ValueError, "the output %s may share elements with %s", out->name,
                   n->operands[i]->name);
    }
}

bool plan_nest(call *c, nest *n, int trailing)
{
    const operand *out = n->operands[n->count - 1];
    for (int back = trailing + 1; back <= out->ndim; back++) {
        const axis x = read_axis(c, n, back);
        if (n->axis_count > 0 && continues(n, &n->axes[n->axis_count - 1], &x))
            n->axes[n->axis_count - 1].length *= x.length;
        else if (x.length != 1)
            n->axes[n->axis_count++] = x;
    }
    sort_axes(n);
    while (n->axis_count < n->inner)
        n->axes[n->axis_count++] = (axis){.length = 1};
    n->steps = 1;
    for (int i = n->inner; i < n->axis_count; i++)
        n->steps *= n->axes[i].length;
    if (n->steps > 1 && size_of(out) == 0)
        n->steps = 1;
    if (n->steps > 1)
        check_across_steps(c, n);
    return !c->failed;
}

plait_view nested_view(const nest *n, int index, int64_t step)
{
    plait_view v = view_of(n->operands[index]);
    int64_t offset = 0;
    for (int i = n->inner; i < n->axis_count; i++) {
        offset += step % n->axes[i].length * n->axes[i].strides[index];
        step /= n->axes[i].length;
    }
    v.data = (void *)((uintptr_t)v.data + (uintptr_t)offset * plait_type_size(v.type));
    return v;
}
