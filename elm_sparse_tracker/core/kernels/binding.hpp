// Calls a C++ function from Python, with the arguments that its signature asks for and without
// the GIL. Arrays pass as buffers, so one build serves every version of numpy.
#pragma once

#include <Python.h>

#include <list>
#include <type_traits>

#include "arrays.hpp"

inline PyObject *numpy, *as_array, *result_type;

struct PythonError {};

// numpy's letter for a type, and the buffer protocol's.
template <class T> constexpr const char* dtype = nullptr;
template <> constexpr const char* dtype<Byte> = "B";
template <> constexpr const char* dtype<std::uint16_t> = "H";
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

  template <class T>
  void read(PyObject* object, std::vector<View<T>>& views) {
    require(PyTuple_Check(object));
    views.resize(PyTuple_GET_SIZE(object));
    for (size_t i = 0; i < views.size(); ++i) read(PyTuple_GET_ITEM(object, i), views[i]);
  }

  void read(PyObject* object, Point& point) {
    require(PyTuple_Check(object) && PyTuple_GET_SIZE(object) == 2);
    read(PyTuple_GET_ITEM(object, 0), point.x);
    read(PyTuple_GET_ITEM(object, 1), point.y);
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

// Lends the memory of an Array to numpy, and frees it with the last view.
struct Result {
  PyObject_HEAD
  void* memory;
  Py_buffer buffer;
  Py_ssize_t shape[4];

  static int lend(PyObject* self, Py_buffer* buffer, int) {
    *buffer = reinterpret_cast<Result*>(self)->buffer;
    buffer->obj = Py_NewRef(self);
    return 0;
  }

  static void destroy(PyObject* self) {
    std::free(reinterpret_cast<Result*>(self)->memory);
    PyObject_Free(self);
    Py_DECREF(result_type);
  }
};

inline bool prepare_binding() {
  static PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(Result::lend)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(Result::destroy)},
                                {}};
  static PyType_Spec spec = {"_compiled.Result", sizeof(Result), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  return (numpy = PyImport_ImportModule("numpy")) &&
         (as_array = PyObject_GetAttrString(numpy, "asarray")) &&
         (result_type = PyType_FromSpec(&spec));
}

// Each of these returns null if Python has raised an error.
inline PyObject* to_python(double number) { return PyFloat_FromDouble(number); }
inline PyObject* to_python(Point point) { return Py_BuildValue("dd", point.x, point.y); }

template <class T>
PyObject* to_python(Array<T> array) {
  require(array.shape.size() <= 4);
  Result* result = PyObject_New(Result, reinterpret_cast<PyTypeObject*>(result_type));
  if (!result) return nullptr;
  result->memory = array.memory.release();
  std::copy(array.shape.begin(), array.shape.end(), result->shape);
  result->buffer = {array.data, nullptr, Py_ssize_t(array.size() * sizeof(T)), sizeof(T), false,
                    int(array.shape.size()), const_cast<char*>(format<T>), result->shape};
  PyObject* converted = PyObject_CallOneArg(as_array, reinterpret_cast<PyObject*>(result));
  Py_DECREF(result);
  return converted;
}

template <class... Parts>
PyObject* to_python(std::tuple<Parts...> parts) {
  static constexpr char letters[] = {'(', (void(sizeof(Parts)), 'N')..., ')', '\0'};
  return std::apply(
      [](Parts&... part) { return Py_BuildValue(letters, to_python(std::move(part))...); }, parts);
}

// On x86, each kernel is built a second time for the processors that have AVX2 and FMA.
#if defined(__x86_64__)
template <auto function, class... Parameters>
__attribute__((target("avx2,fma"), flatten)) auto with_avx2(Parameters&... values) {
  return function(std::move(values)...);
}
#endif

template <auto function, class... Parameters>
auto run(Parameters&... values) {
  const std::unique_ptr<PyThreadState, decltype(&PyEval_RestoreThread)> unlocked(
      PyEval_SaveThread(), PyEval_RestoreThread);
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return with_avx2<function>(values...);
  }
#endif
  return function(std::move(values)...);
}

template <auto function, class Returned, class... Parameters>
PyObject* call(Returned (*)(Parameters...), PyObject* const* objects, Py_ssize_t count) {
  try {
    require(count == sizeof...(Parameters));
    Arguments arguments;
    std::tuple<Parameters...> values;
    std::apply([&](auto&... value) { (arguments.read(*objects++, value), ...); }, values);
    return to_python(std::apply(run<function, Parameters...>, values));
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
    return call<function>(function, objects, count);
  };
  return {name, reinterpret_cast<PyCFunction>(entry), METH_FASTCALL, nullptr};
}
