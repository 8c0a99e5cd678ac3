// The extension module. Each kernel has the name and the arguments of its numpy form, whose
// docstring gives its shapes and its equation.
#include "binding.hpp"
#include "colours.hpp"
#include "dense_elm.hpp"
#include "features.hpp"
#include "fourier.hpp"
#include "geometry.hpp"
#include "matching.hpp"
#include "patches.hpp"
#include "response.hpp"
#include "sparse.hpp"
#include "surroundings.hpp"
#if defined(__x86_64__)
#include "elm.hpp"
#endif

#define EXPORT(name) define<name>(module, #name, name)

PYBIND11_MODULE(_compiled, module) {
  EXPORT(admm_step);
  EXPORT(best_match);
  EXPORT(best_near);
  EXPORT(blended);
  EXPORT(box_colours);
  EXPORT(cell_features);
  EXPORT(channel_patches);
  EXPORT(confidences_under);
  EXPORT(core_lengths);
  EXPORT(cosines_around);
  EXPORT(everywhere);
  EXPORT(find_peaks);
  EXPORT(grey_patches);
  EXPORT(huber_codes);
  EXPORT(look_up_colours);
  EXPORT(patch_bounds);
  EXPORT(patch_channels);
  EXPORT(rfft2);
  EXPORT(side_profiles);
  EXPORT(stripe_histograms);
  EXPORT(trivial_fits);
  EXPORT(update_histograms);
  EXPORT(warp);
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vnni")) {
    module.def("rounded_product", rounded_product, py::call_guard<py::gil_scoped_release>());
  }
#endif
}
