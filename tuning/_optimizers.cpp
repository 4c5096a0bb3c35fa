// The optimisers' inner loops. Each call is one pass over the lists, without the GIL; the Python
// loops around them run the threads and see Ctrl-C.
#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include "nmtsmt/core/native/numpy.hpp"
#include "nmtsmt/tuning/kbmira.hpp"
#include "nmtsmt/tuning/mert.hpp"

namespace nb = nanobind;

NB_MODULE(_optimizers, module) {
  using namespace nmtsmt;
  using namespace nmtsmt::tuning;
  using Released = nb::call_guard<nb::gil_scoped_release>;

  nb::class_<Lists>(module, "Lists")
      .def("__init__",
           [](Lists* self, InputArray<int64_t, 1> offsets, InputArray<double, 2> features,
              InputArray<int32_t, 2> statistics, bool chrf) {
             check_offsets(offsets, features.shape(0));
             check_offsets(offsets, statistics.shape(0));
             nb::gil_scoped_release released;
             new (self) Lists(offsets.data(), offsets.size() - 1, features.data(),
                              features.shape(1), statistics.data(), statistics.shape(1), chrf);
           })
      .def("evaluate", &Lists::evaluate, Released())
      .def("kept_rows", [](const Lists& lists) { return to_numpy(lists.kept_rows); });

  nb::class_<MiraRun>(module, "MiraRun")
      .def(nb::init<const Lists&, const Vector&, double, double>(), nb::keep_alive<1, 2>())
      .def("epoch", &MiraRun::epoch, Released())
      .def("average", &MiraRun::average);

  nb::class_<AxisSearch>(module, "AxisSearch")
      .def(nb::init<const Lists&>(), nb::keep_alive<1, 2>())
      .def("sweep", &AxisSearch::sweep, Released());
}
