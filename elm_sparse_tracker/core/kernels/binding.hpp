// Calls a C++ function from Python, with the arguments that its signature asks for and without
// the GIL. Arrays pass as buffers, so one build serves every version of numpy.
#pragma once

#include <Python.h>

#include <list>
#include <tuple>
#include <type_traits>

#include "arrays.hpp"

inline PyObject* numpy;

struct PythonError {};

// numpy's letter for a type, and the buffer protocol's.
template <class T> constexpr const char* dtype = nullptr;
template <> constexpr const char* dtype<Byte> = "B";
template <> constexpr const char* dtype<float> = "f";
template <> constexpr const char* dtype<double> = "d";
template <> constexpr const char* dtype<Complex> = "F";
template <class T> constexpr const char* format = std::is_same_v<T, Complex> ? "Zf" : dtype<T>;

// Converts the arguments of one call, and holds their memory until it ends.
class Arguments {
 public:
  ~Arguments() {
    for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
  }

  template <class Number>
  void read(PyObject* object, Number& number) {
    number = std::is_integral_v<Number> ? PyLong_AsLong(object) : PyFloat_AsDouble(object);
    if (PyErr_Occurred()) throw PythonError();
  }

  template <class T>
  void read(PyObject* object, View<T>& view) {
    using Value = std::remove_const_t<T>;
    if (borrow(object, view)) return;
    require(std::is_const_v<T>);  // A change to a copy would be lost.
    PyObject* copy = PyObject_CallMethod(numpy, "ascontiguousarray", "Os", object, dtype<Value>);
    if (!copy) throw PythonError();
    const bool borrowed = borrow(copy, view);
    Py_DECREF(copy);
    require(borrowed);
  }

 private:
  template <class T>
  bool borrow(PyObject* object, View<T>& view) {
    const int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (std::is_const_v<T> ? 0 : PyBUF_WRITABLE);
    Py_buffer& buffer = buffers_.emplace_back();
    if (PyObject_GetBuffer(object, &buffer, flags) < 0) {
      PyErr_Clear();
      return false;
    }
    view = {static_cast<T*>(buffer.buf), Shape(buffer.shape, buffer.shape + buffer.ndim)};
    return std::strcmp(buffer.format, format<std::remove_const_t<T>>) == 0;
  }

  std::list<Py_buffer> buffers_;
};

inline PyObject* to_python(double number) { return PyFloat_FromDouble(number); }

template <class T>
PyObject* to_python(const Array<T>& array) {
  PyObject* shape = PyTuple_New(array.shape.size());
  if (!shape) throw PythonError();
  int axis = 0;
  for (int side : array.shape) PyTuple_SET_ITEM(shape, axis++, PyLong_FromLong(side));
  PyObject* result = PyObject_CallMethod(numpy, "empty", "Ns", shape, dtype<T>);
  if (!result) throw PythonError();
  Arguments arguments;
  View<T> view;
  arguments.read(result, view);
  std::copy_n(array.data, view.size(), view.data);
  return result;
}

template <class Result, class... Parameters>
PyObject* call(Result (*function)(Parameters...), PyObject* const* objects, Py_ssize_t count) {
  try {
    require(count == sizeof...(Parameters));
    Arguments arguments;
    std::tuple<Parameters...> values;
    std::apply([&](auto&... value) { (arguments.read(*objects++, value), ...); }, values);
    const auto run = [&] {
      const std::unique_ptr<PyThreadState, decltype(&PyEval_RestoreThread)> unlocked(
          PyEval_SaveThread(), PyEval_RestoreThread);
      return std::apply(function, std::move(values));
    };
    if constexpr (std::is_void_v<Result>) {
      run();
      Py_RETURN_NONE;
    } else {
      return to_python(run());
    }
  } catch (const PythonError&) {
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
  return nullptr;
}

template <auto function>
PyMethodDef method(const char* name) {
  const auto entry = +[](PyObject*, PyObject* const* objects, Py_ssize_t count) {
    return call(function, objects, count);
  };
  return {name, reinterpret_cast<PyCFunction>(entry), METH_FASTCALL, nullptr};
}
