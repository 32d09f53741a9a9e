// Owning Python's objects, and offering it C++ functions and classes, through the limited API alone. All of it needs
// the GIL.
#pragma once

#include <Python.h>

#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace ptk::python {

/// Thrown once Python's error has been set.
struct Raised {};

/// A reference that somebody else owns.
using Handle = PyObject*;

class Object {
public:
    Object() = default;
    /// Takes over a call's result, and throws if the call failed.
    explicit Object(PyObject* result) : pointer_(result) {
        if (result == nullptr) throw Raised{};
    }
    static Object kept(Handle handle) { return Object{Py_NewRef(handle)}; }
    Object(Object&& other) noexcept : pointer_(other.release()) {}
    Object& operator=(Object&& other) noexcept {
        std::swap(pointer_, other.pointer_);
        return *this;
    }
    ~Object() { Py_XDECREF(pointer_); }

    Handle get() const { return pointer_; }
    PyObject* release() { return std::exchange(pointer_, nullptr); }

private:
    PyObject* pointer_ = nullptr;
};

inline Object none() { return Object::kept(Py_None); }

/// For the calls that return -1 when they fail.
inline int succeed(int result) {
    if (result < 0) throw Raised{};
    return result;
}

template <class Visit>
void for_each_item(Handle values, Visit visit) {
    const Object iterator{PyObject_GetIter(values)};
    while (PyObject* item = PyIter_Next(iterator.get())) visit(Object{item}.get());
    if (PyErr_Occurred() != nullptr) throw Raised{};
}

template <class Value>
Object to_python(Value value) {
    if constexpr (std::is_same_v<Value, Object>) {
        return value;
    } else if constexpr (std::is_same_v<Value, bool>) {
        return Object{PyBool_FromLong(value)};
    } else if constexpr (std::is_floating_point_v<Value>) {
        return Object{PyFloat_FromDouble(value)};
    } else if constexpr (std::is_signed_v<Value>) {
        return Object{PyLong_FromLongLong(value)};
    } else {
        return Object{PyLong_FromUnsignedLongLong(value)};
    }
}

/// For numbers that the package itself has made. What users give is a Handle, and arguments.hpp checks it.
template <class Value>
Value from_python(Handle given) {
    if constexpr (std::is_same_v<Value, Handle>) {
        return given;
    } else if constexpr (std::is_same_v<Value, bool>) {
        return succeed(PyObject_IsTrue(given)) != 0;
    } else {
        const auto number = std::is_signed_v<Value> ? static_cast<Value>(PyLong_AsLongLong(given))
                                                    : static_cast<Value>(PyLong_AsUnsignedLongLong(given));
        if (number == static_cast<Value>(-1) && PyErr_Occurred() != nullptr) throw Raised{};
        return number;
    }
}

/// Turns exceptions into Python's. Nothing inside may give up the GIL: Python ends a daemon thread that asks for it
/// during shutdown by unwinding its stack, and a handler or destructor on the way would abort the process.
template <class Work>
PyObject* guarded(Work work) {
    try {
        if constexpr (std::is_void_v<decltype(work())>) {
            work();
            return none().release();
        } else {
            return to_python(work()).release();
        }
    } catch (const Raised&) {
        return nullptr;
    } catch (const std::bad_alloc&) {
        return PyErr_NoMemory();
    }
}

namespace detail {

template <class... Parameters, class Call>
PyObject* call_with(Handle const* given, Py_ssize_t count, Call call) {
    if (count != sizeof...(Parameters)) {
        return PyErr_Format(PyExc_TypeError, "expected %zu arguments, not %zd", sizeof...(Parameters), count);
    }
    const auto convert_and_call = [&]<size_t... Index>(std::index_sequence<Index...>) {
        return call(from_python<Parameters>(given[Index])...);
    };
    return guarded([&] { return convert_and_call(std::index_sequence_for<Parameters...>{}); });
}

template <class Result, class Class, class... Parameters>
PyObject* call_method(Result (Class::*method)(Parameters...), Class& self, Handle const* given, Py_ssize_t count) {
    return call_with<Parameters...>(given, count, [&](Parameters... values) { return (self.*method)(values...); });
}

template <class Result, class Class, class... Parameters>
PyObject* call_method(Result (Class::*method)(Parameters...) const, const Class& self, Handle const* given,
                      Py_ssize_t count) {
    return call_with<Parameters...>(given, count, [&](Parameters... values) { return (self.*method)(values...); });
}

inline PyMethodDef fast_call(const char* name, PyObject* (*function)(Handle, Handle const*, Py_ssize_t)) {
    return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)), METH_FASTCALL, nullptr};
}

}  // namespace detail

/// Adds a function with positional arguments, given as a lambda that captures nothing.
template <class Lambda>
void define(Handle module, const char* name, Lambda /*function*/) {
    static PyMethodDef definitions[2]{};
    definitions[0] = detail::fast_call(name, [](Handle, Handle const* given, Py_ssize_t count) {
        return detail::call_method(&Lambda::operator(), Lambda{}, given, count);
    });
    succeed(PyModule_AddFunctions(module, definitions));
}

/// A final Python class whose instances hold a `Value`.
template <class Value>
class Class {
public:
    static Value& of(Handle instance) { return reinterpret_cast<Instance*>(instance)->value; }

    static Value& checked(Handle given) {
        if (Py_TYPE(given) == type) return of(given);
        PyErr_Format(PyExc_TypeError, "expected %R, not %.80R", type, given);
        throw Raised{};
    }

    static Object make(Value value) {
        Object made{PyType_GenericAlloc(type, 0)};
        new (&of(made.get())) Value{std::move(value)};
        return made;
    }

    template <auto Method>
    static PyMethodDef method(const char* name) {
        return detail::fast_call(name, [](Handle self, Handle const* given, Py_ssize_t count) {
            return detail::call_method(Method, of(self), given, count);
        });
    }

    /// Only the slot Py_tp_new lets Python make instances. A module that is loaded under two names shares its classes.
    static void add_to(Handle module, const char* name, std::vector<PyMethodDef> methods,
                       std::vector<PyType_Slot> slots = {}) {
        if (type == nullptr) {
            const bool has_new = !slots.empty() && slots.front().slot == Py_tp_new;
            methods.push_back({});
            slots.push_back({Py_tp_methods, (new std::vector{std::move(methods)})->data()});
            slots.push_back({Py_tp_dealloc, reinterpret_cast<void*>(destroy)});
            slots.push_back({});
            const auto flags = Py_TPFLAGS_DEFAULT | (has_new ? 0 : Py_TPFLAGS_DISALLOW_INSTANTIATION);
            PyType_Spec spec{name, sizeof(Instance), 0, static_cast<unsigned>(flags), slots.data()};
            type = reinterpret_cast<PyTypeObject*>(Object{PyType_FromSpec(&spec)}.release());
        }
        succeed(PyModule_AddType(module, type));
    }

private:
    struct Instance {
        PyObject head;
        Value value;
    };

    static void destroy(PyObject* instance) {
        of(instance).~Value();
        PyObject_Free(instance);
        Py_DecRef(reinterpret_cast<Handle>(type));
    }

    static inline PyTypeObject* type = nullptr;
};

}  // namespace ptk::python
