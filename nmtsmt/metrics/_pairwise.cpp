// Sentence chrF and BLEU between all texts of each list. pairwise.py is the interface.
#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include <numeric>
#include <stdexcept>
#include <utility>

#include "nmtsmt/core/native/numpy.hpp"
#include "nmtsmt/core/native/parallel.hpp"
#include "nmtsmt/metrics/pairwise_native/aggregate.hpp"
#include "nmtsmt/metrics/pairwise_native/scorer.hpp"

namespace nb = nanobind;
using namespace nmtsmt;
using namespace nmtsmt::pairwise;

namespace {

template <class T>
using Vector = Array<T, 1>;

// A list above this size has all the threads to itself, and sees Ctrl-C between its rows.
constexpr size_t kLongList = 1024;
constexpr size_t kRowsPerTask = 64;

void require(bool condition, const char* fault) {
  if (!condition) throw std::invalid_argument(fault);
}

// Lists of texts: `texts` divides the code points into texts, and `lists` the texts into lists.
struct Lists {
  Vector<const uint32_t> code_points;
  Vector<const int64_t> texts, lists;

  Lists(Vector<const uint32_t> code_points, Vector<const int64_t> texts,
        Vector<const int64_t> lists)
      : code_points(code_points), texts(texts), lists(lists) {
    check_offsets(texts, code_points.size());
    check_offsets(lists, rows());
  }

  size_t count() const { return lists.size() - 1; }
  size_t rows() const { return texts.size() - 1; }
  size_t first(size_t list) const { return lists(list); }
  size_t size(size_t list) const { return lists(list + 1) - lists(list); }

  template <class Metric>
  Texts split(size_t list) const {
    require(texts(lists(list + 1)) - texts(lists(list)) < INT32_MAX, "a list is too long");
    const auto* start = reinterpret_cast<const char32_t*>(code_points.data());
    std::vector<std::u32string_view> lines;
    for (int64_t text = lists(list); text < lists(list + 1); ++text) {
      lines.emplace_back(start + texts(text), texts(text + 1) - texts(text));
    }
    return Metric::split(lines);
  }
};

void check_supported(Instructions instructions) {
  const auto supported = supported_instructions();
  require(std::count(supported.begin(), supported.end(), instructions),
          "this processor lacks those instructions");
}

template <class Work>
void for_row_ranges(size_t rows, size_t threads, Work&& work) {
  parallel_for((rows + kRowsPerTask - 1) / kRowsPerTask, threads, [&](size_t task, size_t) {
    work(task * kRowsPerTask, std::min(rows, (task + 1) * kRowsPerTask));
  });
}

template <class Metric>
void sums(const Lists& lists, Vector<const double> votes, Vector<double> others,
          Vector<double> own, size_t threads, Instructions instructions) {
  check_supported(instructions);
  require(votes.size() == lists.rows() && others.size() == lists.rows() &&
              own.size() == lists.rows(),
          "each array needs one value per text");
  auto sum_rows = [&](const Scorer<Metric>& scorer, size_t list, size_t begin, size_t end) {
    const size_t first = lists.first(list);
    const double* weights = votes.data() + first;
    auto workspace = scorer.workspace();
    std::vector<double> scores(lists.size(list));
    for (size_t text = begin; text < end; ++text) {
      scorer.row(text, workspace, scores.data());
      own(first + text) = std::exchange(scores[text], 0);
      others(first + text) = std::inner_product(scores.begin(), scores.end(), weights, 0.0);
    }
  };
  nb::gil_scoped_release release;
  parallel_for(lists.count(), threads, [&](size_t list, size_t) {
    if (lists.size(list) > kLongList) return;
    sum_rows({lists.split<Metric>(list), instructions}, list, 0, lists.size(list));
  });
  for (size_t list = 0; list < lists.count(); ++list) {
    if (lists.size(list) <= kLongList) continue;
    const Scorer<Metric> scorer(lists.split<Metric>(list), instructions);
    for_row_ranges(lists.size(list), threads,
                   [&](size_t begin, size_t end) { sum_rows(scorer, list, begin, end); });
  }
}

template <class Metric>
void matrix(const Lists& lists, Array<double, 2> scores, size_t threads, Instructions instructions) {
  check_supported(instructions);
  require(lists.count() == 1 && scores.shape(0) <= lists.rows() && scores.shape(1) == lists.rows(),
          "the matrix does not fit the list");
  nb::gil_scoped_release release;
  const Scorer<Metric> scorer(lists.split<Metric>(0), instructions);
  for_row_ranges(scores.shape(0), threads, [&](size_t begin, size_t end) {
    auto workspace = scorer.workspace();
    for (size_t text = begin; text < end; ++text) scorer.row(text, workspace, &scores(text, 0));
  });
}

template <class Metric>
void aggregated(const Lists& lists, Vector<const double> votes, Vector<const double> withheld,
                Vector<double> scores, size_t threads) {
  require(votes.size() == lists.rows() && withheld.size() == lists.rows() &&
              scores.size() == lists.rows(),
          "each array needs one value per text");
  nb::gil_scoped_release release;
  parallel_for(lists.count(), threads, [&](size_t list, size_t) {
    const size_t first = lists.first(list);
    aggregate<Metric>(lists.split<Metric>(list), votes.data() + first, withheld.data() + first,
                      scores.data() + first);
  });
}

template <class Metric>
void bind(nb::module_& module, const char* name) {
  nb::class_<Metric>(module, name)
      .def_static("sums", &sums<Metric>)
      .def_static("matrix", &matrix<Metric>)
      .def_static("aggregated", &aggregated<Metric>);
}

}  // namespace

NB_MODULE(_pairwise, module) {
  nb::enum_<Instructions>(module, "Instructions")
      .value("portable", Instructions::portable)
      .value("avx2", Instructions::avx2)
      .value("avx512", Instructions::avx512);
  module.def("supported_instructions", &supported_instructions);
  nb::class_<Lists>(module, "Lists")
      .def(nb::init<Vector<const uint32_t>, Vector<const int64_t>, Vector<const int64_t>>());
  bind<Chrf>(module, "Chrf");
  bind<Bleu>(module, "Bleu");
  bind<Bleu13a>(module, "Bleu13a");
}
