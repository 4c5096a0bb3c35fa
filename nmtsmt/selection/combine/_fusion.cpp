// Fuses each segment's outputs. See _fusion.pyi for the arguments.
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "nmtsmt/core/native/numpy.hpp"
#include "nmtsmt/core/native/parallel.hpp"
#include "nmtsmt/selection/combine/fuser.hpp"

namespace nb = nanobind;
using namespace nmtsmt::combine;

namespace {

template <class T>
using Vector = nmtsmt::InputArray<T, 1>;
using Gains = nb::ndarray<const float, nb::shape<-1, kScoredOrders>, nb::c_contig, nb::device::cpu>;
using Fused = std::vector<std::pair<int64_t, int64_t>>;

// Aligning two outputs takes the product of their lengths.
constexpr int64_t kMaxTokens = 1000;

std::vector<Fused> fuse(Vector<int32_t> words, Vector<int32_t> guards, Vector<int8_t> kinds,
                        Gains gains, Vector<int64_t> offsets, Vector<int64_t> bases,
                        int attested_order, int anchor, int content_slack, double clash,
                        double min_gain, size_t threads) {
  const Limits limits{attested_order, anchor, content_slack, clash, min_gain};
  const size_t segments = bases.size(), tokens = words.size();
  if (segments == 0) return {};
  nmtsmt::check_offsets(offsets, tokens);
  if (guards.size() != tokens || kinds.size() != tokens || gains.shape(0) != tokens ||
      (offsets.size() - 1) % segments != 0 ||
      std::any_of(words.data(), words.data() + tokens, [](int32_t word) { return word < 0; })) {
    throw std::invalid_argument("the arrays do not describe the same tokens");
  }
  const int64_t systems = (offsets.size() - 1) / segments;

  std::vector<Fused> results(segments);
  nb::gil_scoped_release release;
  nmtsmt::parallel_for(segments, threads, [&](size_t segment, size_t) {
    std::vector<Sentence> outputs;
    int base = -1;
    for (int64_t system = 0; system < systems; ++system) {
      const int64_t begin = offsets(segment * systems + system);
      const int64_t end = offsets(segment * systems + system + 1);
      if (begin == end || end - begin > kMaxTokens) continue;
      if (system == bases(segment)) base = outputs.size();
      Sentence& output = outputs.emplace_back(1, Token{kStart, 0, Kind::kSentinel, -1, -1});
      for (int64_t at = begin; at < end; ++at) {
        output.push_back({words(at), guards(at), static_cast<Kind>(kinds(at)), at, at});
      }
      output.push_back({kEnd, 0, Kind::kSentinel, -1, -1});
    }
    if (base < 0) return;
    const Sentence fused = Fuser(outputs, base, gains.data(), limits).run();
    auto same = [](const Token& a, const Token& b) { return a.word == b.word; };
    if (std::equal(fused.begin(), fused.end(), outputs[base].begin(), outputs[base].end(), same)) {
      return;
    }
    for (size_t i = 1; i + 1 < fused.size(); ++i) {
      results[segment].emplace_back(fused[i].position, fused[i].spacing);
    }
  });
  return results;
}

}  // namespace

NB_MODULE(_fusion, module) {
  module.def("fuse", &fuse, nb::arg("words"), nb::arg("guards"), nb::arg("kinds"),
             nb::arg("gains"), nb::arg("offsets"), nb::arg("bases"), nb::arg("attested_order"),
             nb::arg("anchor"), nb::arg("content_slack"), nb::arg("clash"), nb::arg("min_gain"),
             nb::arg("threads"));
}
