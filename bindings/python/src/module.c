/* The extension module plait._core. */
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <plait.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "plait._core", .m_size = -1};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "__version__", plait_version()) < 0)
        Py_CLEAR(module);
    return module;
}
