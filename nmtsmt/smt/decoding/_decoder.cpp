// The decoder as Python sees it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <variant>

#include "nmtsmt/core/native/numpy.hpp"
#include "nmtsmt/smt/decoding/forced.hpp"
#include "nmtsmt/smt/decoding/nbest.hpp"
#include "nmtsmt/smt/decoding/search.hpp"

namespace nb = nanobind;
using namespace nmtsmt::decoding;

namespace {

using File = std::filesystem::path;
using Lines = std::vector<std::string>;

nb::bytes as_bytes(const std::vector<double>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(double));
}

// Python has checked that all of this lies within the sentence, as cropped.
void make_markup(Markup* self, MarkMode mode,
                 const std::vector<std::tuple<uint16_t, uint16_t, std::string, double>>& phrases,
                 const std::vector<int>& walls,
                 const std::vector<std::pair<uint16_t, uint16_t>>& zones) {
  std::vector<Mark> marks;
  for (auto& [start, end, text, probability] : phrases)
    marks.push_back({{start, end}, text, float(std::log(probability))});
  std::vector<Span> spans;
  for (auto [start, end] : zones) spans.push_back({start, end});
  new (self) Markup(mode, std::move(marks), walls, spans);
}

// Python gives the layout of the features, and then adds every file before it decodes.
class Decoder {
 public:
  Decoder(std::vector<double> weights, std::array<size_t, 4> columns, int distortion_limit,
          std::vector<Model::Path> paths)
      : model_{std::move(weights), columns[0],       columns[1], columns[2], columns[3],
               distortion_limit,   std::move(paths), {},         {},         {},
               {}} {}
  Decoder(const Decoder&) = delete;

  void add_phrase_table(const File& file, size_t column, size_t width, size_t limit, bool aligned) {
    model_.tables.emplace_back(
        new Model::PhraseTable{Table(file, kPhraseKeys, width, aligned), column, width, limit});
  }

  void add_reordering_table(const File& file, size_t column, size_t width, Model::Columns enter,
                            Model::Columns leave, bool hierarchical) {
    model_.reordering.emplace_back(new Model::ReorderingTable{
        Table(file, kReorderingKeys, width), column, enter, leave, hierarchical});
  }

  void add_operation_model(const File& file, size_t column, size_t width) {
    model_.operation_models.emplace_back(
        new Model::OperationModel{nmtsmt::lm::Model(file), column, width});
  }

  void add_language_model(const File& file, size_t column) {
    model_.lms.emplace_back(
        new Model::LanguageModel{nmtsmt::lm::Model(file), column, float(model_.weights[column])});
  }

  // For each sentence: its texts, and the bytes of its feature matrix and of its totals.
  nb::list decode(const Lines& sentences, const std::vector<Markup>& markups,
                  const SearchSettings& settings, Distinct distinct, size_t threads) {
    if (markups.size() != sentences.size()) throw std::invalid_argument("one markup per sentence");
    std::vector<Translations> lists(sentences.size());
    {
      nb::gil_scoped_release release;
      std::lock_guard lock(mutex_);
      // After a failure a worker's caches may be half written, so they are then not put back.
      auto workers = std::exchange(workers_, {});
      while (workers.size() < std::min(threads, sentences.size()))
        workers.emplace_back(new Worker(model_));
      Cancellation cancellation;
      cancellation.parallel_for(sentences.size(), threads, [&](size_t i, size_t worker) {
        auto run = [&](auto& search) -> Lattice& {
          return search.run(sentences[i], markups[i], settings, cancellation);
        };
        Lattice& lattice = std::visit(run, workers[worker]->search);
        lists[i] = workers[worker]->paths.best(lattice, settings.nbest, distinct, cancellation);
      });
      workers_ = std::move(workers);
    }
    nb::list result;
    for (const Translations& list : lists) {
      nb::list texts;
      for (const std::string& text : list.texts) texts.append(nmtsmt::lenient_str(text));
      result.append(nb::make_tuple(texts, as_bytes(list.features), as_bytes(list.totals)));
    }
    return result;
  }

  // `out` has a row of zeros for each hypothesis.
  void force(const Lines& sources, const std::vector<Lines>& hypotheses,
             const ForcedSettings& settings, nmtsmt::Array<double, 2> out, size_t threads) const {
    size_t width = model_.width() + ForcedSearch::kCounts;
    std::vector<size_t> first_rows{0};
    for (const Lines& list : hypotheses) first_rows.push_back(first_rows.back() + list.size());
    if (sources.size() != hypotheses.size() || out.shape(0) != first_rows.back() ||
        out.shape(1) != width)
      throw std::invalid_argument("one list per source, and one row per hypothesis");
    double* rows = out.data();
    nb::gil_scoped_release release;
    Cancellation cancellation;
    std::deque<ForcedSearch> searches;
    while (searches.size() < std::min(threads, sources.size()))
      searches.emplace_back(model_, settings, cancellation);
    cancellation.parallel_for(sources.size(), threads, [&](size_t i, size_t worker) {
      searches[worker].set_source(sources[i]);
      for (size_t j = 0; j < hypotheses[i].size(); ++j)
        searches[worker].force(hypotheses[i][j], rows + (first_rows[i] + j) * width);
    });
  }

 private:
  struct Worker {
    using AnySearch = std::variant<Search<false>, Search<true>>;

    explicit Worker(const Model& model)
        : search(model.has_history() ? AnySearch(std::in_place_type<Search<true>>, model)
                                     : AnySearch(std::in_place_type<Search<false>>, model)),
          paths(model) {}

    AnySearch search;
    PathFinder paths;
  };

  Model model_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace

NB_MODULE(_decoder, module) {
  nmtsmt::translate_file_errors();
  module.attr("MAX_WORDS") = kMaxWords;

  nb::enum_<Distinct>(module, "Distinct")
      .value("NO", Distinct::kNo)
      .value("FILTER", Distinct::kFilter)
      .value("SEARCH", Distinct::kSearch);
  nb::enum_<MarkMode>(module, "MarkMode")
      .value("EXCLUSIVE", MarkMode::kExclusive)
      .value("INCLUSIVE", MarkMode::kInclusive)
      .value("CONSTRAINT", MarkMode::kConstraint);
  nb::class_<Markup>(module, "Markup").def("__init__", &make_markup);
  nb::class_<SearchSettings>(module, "SearchSettings")
      .def(nb::init<size_t, double, size_t, size_t, size_t>());
  nb::class_<ForcedSettings>(module, "ForcedSettings")
      .def(nb::init<size_t, double, double, double>());
  nb::class_<Decoder>(module, "Decoder")
      .def(nb::init<std::vector<double>, std::array<size_t, 4>, int, std::vector<Model::Path>>())
      .def("add_phrase_table", &Decoder::add_phrase_table)
      .def("add_reordering_table", &Decoder::add_reordering_table)
      .def("add_language_model", &Decoder::add_language_model)
      .def("add_operation_model", &Decoder::add_operation_model)
      .def("decode", &Decoder::decode)
      .def("force", &Decoder::force);
}
