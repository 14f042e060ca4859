/* The parameters of an operation, declared once and by name:
 *
 *     PARAMS(RollParams, AXIS(axis, INPUT_NDIM(0)) INTEGER(shift) FLAG(wraps))
 *
 * This defines the struct RollParams, to which thunk->params points, and bind_RollParams, which the
 * operation's Kind names. That fills the struct from the keywords of a NativeCall, and refuses any
 * that is missing, unknown, or of the wrong kind, range or length. A bound or a length is an
 * expression, which may read `thunk` and the earlier parameters, as `p->name`. */
#ifndef THEANO_PARAMS_H
#define THEANO_PARAMS_H

#include "runtime.h"

/* Each kind of parameter is a pair: its field, and the call that fills it. Bounds are inclusive. */
#define INTEGER_IN(name, low, high) (int64_t name, bind_integer(binder, #name, &p->name, low, high))
#define INTEGER(name) INTEGER_IN(name, INT64_MIN, INT64_MAX)
#define AXIS(name, ndim) INTEGER_IN(name, 0, (ndim) - 1)
#define ADDRESS(name) INTEGER_IN(name, 0, INT64_MAX)
#define FLAG(name) (int name, bind_flag(binder, #name, &p->name))
/* One of the strings of the array `names`, held as its position. */
#define CHOICE(name, names) (int64_t name, bind_choice(binder, #name, &p->name, OPTIONS(names)))
#define TEXT(name) (PyObject *name, bind_text(binder, #name, &p->name))
#define OBJECT(name) (PyObject *name, bind_object(binder, #name, &p->name))
#define BYTES(name, size) (const char *name, bind_bytes(binder, #name, &p->name, size))
#define INTEGERS_IN(name, count, low, high)                                                       \
    (const int64_t *name, bind_list(binder, #name, &p->name, count, (Range){low, high}))
#define INTEGERS(name, count) INTEGERS_IN(name, count, INT64_MIN, INT64_MAX)
#define CHOICES(name, count, names)                                                               \
    (const int64_t *name, bind_list(binder, #name, &p->name, count, OPTIONS(names)))

#define INPUT_NDIM(k) (thunk->in[k].layout.ndim)
#define OUTPUT_NDIM(k) (thunk->out[k].layout.ndim)

#define PARAMS(Name, pairs)                                                                       \
    typedef struct {                                                                              \
        END_PAIRS(FIELD_A pairs)                                                                  \
    } Name;                                                                                       \
    static int bind_##Name(Thunk *thunk, Binder *binder)                                          \
    {                                                                                             \
        Name *p = bind_memory(binder, sizeof *p);                                                 \
        thunk->params = p;                                                                        \
        return p END_PAIRS(CALL_A pairs) ? 0 : -1;                                                \
    }

/* A macro cannot name itself, so two take turns to consume the pairs. The one that is left over is
 * pasted into a name that stands for nothing. */
#define FIELD_A(field, call) field; FIELD_B
#define FIELD_B(field, call) field; FIELD_A
#define CALL_A(field, call) && call == 0 CALL_B
#define CALL_B(field, call) && call == 0 CALL_A
#define END_PAIRS(...) PASTE_END(__VA_ARGS__)
#define PASTE_END(...) __VA_ARGS__##_END
#define FIELD_A_END
#define FIELD_B_END
#define CALL_A_END
#define CALL_B_END

/* The integers that are allowed. If they have names, those are what Python passes. */
typedef struct {
    int64_t low, high;
    const char *const *names;
} Range;
#define OPTIONS(names) ((Range){0, sizeof names / sizeof *names - 1, names})

/* Gives `thunk`, whose slots are set, its parameters from a dict. All return -1 if they raise. */
int bind_params(Thunk *thunk, PyObject *keywords);
/* Returns memory that lasts as long as the thunk, or NULL. */
void *bind_memory(Binder *binder, size_t size);
int bind_integer(Binder *binder, const char *name, int64_t *to, int64_t low, int64_t high);
int bind_flag(Binder *binder, const char *name, int *to);
int bind_choice(Binder *binder, const char *name, int64_t *to, Range range);
int bind_object(Binder *binder, const char *name, PyObject **to);
int bind_text(Binder *binder, const char *name, PyObject **to);
int bind_bytes(Binder *binder, const char *name, const char **to, Py_ssize_t size);
int bind_list(Binder *binder, const char *name, const int64_t **to, Py_ssize_t count, Range range);

#endif
