// Gives a kernel to Python through pybind11. It runs without the GIL.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "arrays.hpp"

namespace py = pybind11;

namespace pybind11::detail {

template <>
struct type_caster<Point> {
  PYBIND11_TYPE_CASTER(Point, _("Pair"));

  bool load(handle source, bool) {
    std::tie(value.x, value.y) = source.cast<std::pair<double, double>>();
    return true;
  }

  static handle cast(Point point, return_value_policy, handle) {
    return make_tuple(point.x, point.y).release();
  }
};

template <class T>
struct type_caster<View<T>> {
  using Numpy = array_t<std::remove_const_t<T>, array::c_style | array::forcecast>;
  PYBIND11_TYPE_CASTER(View<T>, _("Array"));

  bool load(handle source, bool) {
    const bool fits = Numpy::check_(source);
    require(fits || std::is_const_v<T>);  // A change to a copy would be lost.
    const Numpy values = fits ? reinterpret_borrow<Numpy>(source) : Numpy::ensure(source);
    if (!values) return false;
    if (!fits) loader_life_support::add_patient(values);
    value = {const_cast<T*>(values.data()), Shape(values.shape(), values.shape() + values.ndim())};
    return true;
  }
};

template <class T>
struct type_caster<Array<T>> {
  static constexpr auto name = _("Array");

  static handle cast(Array<T> result, return_value_policy, handle) {
    const capsule owner(result.memory.release(), [](void* memory) { std::free(memory); });
    return array_t<T>(result.shape, result.data, owner).release();
  }
};

}  // namespace pybind11::detail

// On x86, each kernel is built a second time for the processors that have AVX2 and FMA.
#if defined(__x86_64__)
template <auto function, class... Parameters>
__attribute__((target("avx2,fma"), flatten)) auto with_avx2(Parameters... values) {
  return function(std::move(values)...);
}
#endif

template <auto function, class Returned, class... Parameters>
void define(py::module_& module, const char* name, Returned (*fastest)(Parameters...)) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    fastest = with_avx2<function, Parameters...>;
  }
#endif
  module.def(name, fastest, py::call_guard<py::gil_scoped_release>());
}
