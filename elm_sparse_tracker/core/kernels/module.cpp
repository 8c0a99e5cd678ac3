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

#define EXPORT(name) method<name>(#name)

static PyMethodDef methods[] = {
    EXPORT(admm_step),
    EXPORT(best_match),
    EXPORT(best_outputs),
    EXPORT(blended),
    EXPORT(box_colours),
    EXPORT(box_overlaps),
    EXPORT(cell_features),
    EXPORT(channel_patches),
    EXPORT(colour_centroid),
    EXPORT(confidences_under),
    EXPORT(core_lengths),
    EXPORT(cosines_around),
    EXPORT(everywhere),
    EXPORT(find_summits),
    EXPORT(grey_patches),
    EXPORT(huber_fits),
    EXPORT(look_up_colours),
    EXPORT(patch_bounds),
    EXPORT(patch_channels),
    EXPORT(rfft2),
    EXPORT(stripe_histograms),
    EXPORT(trivial_fits),
    EXPORT(update_histograms),
    EXPORT(warp),
    EXPORT(window_cosine),
    {},
};

static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_compiled", nullptr, -1, methods};

PyMODINIT_FUNC PyInit__compiled() {
  return prepare_binding() ? PyModule_Create(&module) : nullptr;
}
