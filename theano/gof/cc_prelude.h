// The start of every module built from users' C code: the headers, and the names that such code
// took from Python 2 and NumPy 1.
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION // which gives a descriptor its elsize
#include <Python.h>
#include <math.h>
#include <iostream>
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>
#include <numpy/npy_math.h>

#define PyInt_Check PyLong_Check
#define PyInt_AsLong PyLong_AsLong
#define PyInt_AS_LONG PyLong_AsLong
#define PyInt_AsSsize_t PyLong_AsSsize_t
#define PyInt_FromLong PyLong_FromLong
#define PyInt_FromSsize_t PyLong_FromSsize_t
#define PyNumber_Int PyNumber_Long
#define PyString_Check PyUnicode_Check
#define PyString_AsString PyUnicode_AsUTF8
#define PyString_FromString PyUnicode_FromString
#define PyString_FromFormat PyUnicode_FromFormat

#define NPY_ARRAY_UPDATEIFCOPY NPY_ARRAY_WRITEBACKIFCOPY
#ifndef NPY_C_CONTIGUOUS
#define NPY_CONTIGUOUS NPY_ARRAY_C_CONTIGUOUS
#define NPY_C_CONTIGUOUS NPY_ARRAY_C_CONTIGUOUS
#define NPY_F_CONTIGUOUS NPY_ARRAY_F_CONTIGUOUS
#define NPY_OWNDATA NPY_ARRAY_OWNDATA
#define NPY_ALIGNED NPY_ARRAY_ALIGNED
#define NPY_WRITEABLE NPY_ARRAY_WRITEABLE
#define NPY_ENSURECOPY NPY_ARRAY_ENSURECOPY
#define NPY_FORCECAST NPY_ARRAY_FORCECAST
#define NPY_CARRAY NPY_ARRAY_CARRAY
#define NPY_DEFAULT NPY_ARRAY_DEFAULT
#define NPY_IN_ARRAY NPY_ARRAY_IN_ARRAY
#endif
#define PyArray_MoveInto PyArray_CopyInto
