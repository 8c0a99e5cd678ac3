// The extension module. Each kernel has the name and the arguments of its numpy form, whose
// docstring gives its shapes and its equation.
#include "binding.hpp"
#include "colours.hpp"
#include "dense_elm.hpp"
#include "features.hpp"
#include "fourier.hpp"
#include "geometry.hpp"
#include "patches.hpp"
#include "sparse.hpp"

#define EXPORT(name) method<name>(#name)

static PyMethodDef methods[] = {
    EXPORT(blend_centered),
    EXPORT(cell_features),
    EXPORT(channel_patches),
    EXPORT(confidences_under),
    EXPORT(correlate),
    EXPORT(grey_patches),
    EXPORT(huber_fits),
    EXPORT(irfft2),
    EXPORT(look_up_colours),
    EXPORT(patch_bounds),
    EXPORT(patch_channels),
    EXPORT(rfft2),
    EXPORT(ridge_step),
    EXPORT(trivial_fits),
    EXPORT(update_histograms),
    EXPORT(warp),
    {},
};

static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_compiled", nullptr, -1, methods};

PyMODINIT_FUNC PyInit__compiled() {
  numpy = PyImport_ImportModule("numpy");
  return numpy ? PyModule_Create(&module) : nullptr;
}
