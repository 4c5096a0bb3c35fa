#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "nmtsmt/smt/lm/kneser_ney.hpp"

namespace nb = nanobind;
using nmtsmt::counting::KneserNey;

NB_MODULE(_estimate, module) {
  using NoGil = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<KneserNey>(module, "KneserNey")
      .def("__init__",
           [](KneserNey* self, size_t order, size_t buffer_bytes, size_t threads, nb::bytes path) {
             new (self) KneserNey(order, {buffer_bytes / 2, threads, path.c_str()});
           })
      .def("prune_singletons", &KneserNey::prune_singletons)
      .def("add_sentence", &KneserNey::add_sentence, NoGil())
      .def("adjust_counts", &KneserNey::adjust_counts, NoGil())
      .def("interpolate", &KneserNey::interpolate, NoGil())
      .def("write_arpa", &KneserNey::write_arpa, NoGil())
      .def_prop_ro("sizes", &KneserNey::sizes)
      .def_prop_ro("spills", &KneserNey::spills);
}
