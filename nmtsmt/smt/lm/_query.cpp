// Compiles ARPA files, and scores sentences with the result.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "nmtsmt/core/native/numpy.hpp"
#include "nmtsmt/core/native/parallel.hpp"
#include "nmtsmt/smt/lm/arpa_compiler.hpp"
#include "nmtsmt/smt/lm/query.hpp"

namespace nb = nanobind;
using namespace nmtsmt;

namespace {

void score_sentences(const lm::Model& model, const std::vector<std::string>& sentences,
                     Array<double, 1> out, size_t threads) {
  constexpr size_t kBatch = 256;
  if (out.size() != sentences.size()) throw std::invalid_argument("one score per sentence");
  double* scores = out.data();
  nb::gil_scoped_release release;
  parallel_for((sentences.size() + kBatch - 1) / kBatch, threads, [&](size_t batch, size_t) {
    std::vector<uint64_t> words;
    for (size_t i = batch * kBatch; i < std::min(sentences.size(), (batch + 1) * kBatch); ++i) {
      hash_tokens(sentences[i], words);
      scores[i] = model.sentence(words);
    }
  });
}

}  // namespace

NB_MODULE(_query, module) {
  translate_file_errors();
  module.attr("MAGIC") = nb::bytes(lm::kFormat.magic, sizeof lm::kFormat.magic);
  module.attr("VERSION") = lm::kFormat.version;

  nb::class_<lm::ArpaCompiler>(module, "ArpaCompiler")
      .def(nb::init<std::string, std::filesystem::path, uint64_t>())
      .def("set_class", &lm::ArpaCompiler::set_class)
      .def("feed",
           [](lm::ArpaCompiler& compiler, nb::bytes block) {
             std::string_view text(block.c_str(), block.size());
             nb::gil_scoped_release release;
             compiler.feed(text);
           })
      .def("finish", &lm::ArpaCompiler::finish, nb::call_guard<nb::gil_scoped_release>());

  nb::class_<lm::Model>(module, "Model")
      .def(nb::init<std::filesystem::path>())
      .def_prop_ro("order", &lm::Model::order)
      .def("score", &score_sentences);
}
