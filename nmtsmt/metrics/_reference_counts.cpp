// BLEU and chrF statistics of every candidate against its segment's references.
#include <nanobind/nanobind.h>

#include <cstdlib>
#include <string>
#include <string_view>
#include <unordered_map>

#include "nmtsmt/core/native/numpy.hpp"
#include "nmtsmt/core/native/parallel.hpp"
#include "nmtsmt/metrics/reference_trie.hpp"
#include "nmtsmt/metrics/scores.hpp"
#include "nmtsmt/metrics/tokenize_13a.hpp"

namespace nb = nanobind;

namespace nmtsmt {
namespace {

// A Python string's own characters, which can be read without the GIL and need no encoded copy.
class Text {
 public:
  explicit Text(PyObject* string)
      : data_(PyUnicode_DATA(string)),
        size_(PyUnicode_GET_LENGTH(string)),
        kind_(PyUnicode_KIND(string)) {}

  void copy_to(std::u32string& out) const {
    out.resize(size_);
    if (kind_ == 1) std::copy_n(static_cast<const Py_UCS1*>(data_), size_, out.data());
    if (kind_ == 2) std::copy_n(static_cast<const Py_UCS2*>(data_), size_, out.data());
    if (kind_ == 4) std::copy_n(static_cast<const Py_UCS4*>(data_), size_, out.data());
  }

  bool operator==(const Text& other) const { return kind_ == other.kind_ && bytes() == other.bytes(); }

  struct Hash {
    size_t operator()(const Text& text) const { return std::hash<std::string_view>()(text.bytes()); }
  };

 private:
  std::string_view bytes() const { return {static_cast<const char*>(data_), size_ * kind_}; }

  const void* data_;
  size_t size_, kind_;
};

std::vector<Text> texts_of(const nb::tuple& strings) {
  std::vector<Text> texts;
  texts.reserve(strings.size());
  for (nb::handle string : strings) {
    if (!nb::isinstance<nb::str>(string)) throw nb::type_error("texts must be strings");
    texts.emplace_back(string.ptr());
  }
  return texts;
}

int32_t ngram_count(size_t length, size_t n) { return length > n ? int32_t(length - n) : 0; }

class BleuCounter {
 public:
  static constexpr size_t kSize = BleuScore::kSize;

  BleuCounter(const Text* references, size_t count, bool use_13a) : use_13a_(use_13a) {
    std::vector<Symbols> words(count);
    reference_texts_.resize(count);
    size_t total = 0;
    for (size_t i = 0; i < count; ++i) {
      visit_words(references[i], reference_texts_[i], [&](std::u32string_view word) {
        words[i].push_back(vocabulary_.try_emplace(word, vocabulary_.size() + 1).first->second);
      });
      lengths_.push_back(int32_t(words[i].size()));
      total += words[i].size();
    }
    ngrams_ = ReferenceNgrams<BleuScore::kOrder>(total);
    for (const Symbols& reference : words) ngrams_.add(reference);
    std::sort(lengths_.begin(), lengths_.end());  // The shorter of two equally close ones wins.
  }

  void count(const Text& hypothesis, int32_t* out) {
    words_.clear();
    visit_words(hypothesis, buffer_, [&](std::u32string_view word) {
      auto entry = vocabulary_.find(word);
      words_.push_back(entry == vocabulary_.end() ? 0 : entry->second);
    });
    int32_t length = out[0] = int32_t(words_.size());
    out[kReferenceLength] = *std::min_element(lengths_.begin(), lengths_.end(), [&](auto a, auto b) {
      return std::abs(a - length) < std::abs(b - length);
    });
    ngrams_.match(words_, out + BleuScore::kMatches);
    for (size_t n = 0; n < BleuScore::kOrder; ++n) out[BleuScore::kTotals + n] = ngram_count(length, n);
  }

 private:
  template <class Visit>
  void visit_words(const Text& text, std::u32string& storage, Visit visit) {
    text.copy_to(storage);
    if (use_13a_) tokenizer_(storage);
    for_each_word(storage, visit);
  }

  bool use_13a_;
  Tokenizer13a tokenizer_;
  std::vector<std::u32string> reference_texts_;
  std::unordered_map<std::u32string_view, uint32_t> vocabulary_;
  std::vector<int32_t> lengths_;
  ReferenceNgrams<BleuScore::kOrder> ngrams_{0};
  std::u32string buffer_;
  Symbols words_;
};

class ChrfCounter {
 public:
  static constexpr size_t kSize = ChrfScore::kSize;

  ChrfCounter(const Text* references, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      read(references[i]);
      ngrams_.emplace_back(characters_.size()).add(characters_);
      lengths_.push_back(characters_.size());
    }
  }

  // The statistics are those of the first reference with the best score.
  void count(const Text& hypothesis, int32_t* out) {
    read(hypothesis);
    double best = -1;
    for (size_t i = 0; i < ngrams_.size(); ++i) {
      int32_t matches[ChrfScore::kOrder], statistics[kSize];
      ngrams_[i].match(characters_, matches);
      for (size_t n = 0; n < ChrfScore::kOrder; ++n) {
        statistics[3 * n] = lengths_[i] > n ? ngram_count(characters_.size(), n) : 0;
        statistics[3 * n + 1] = ngram_count(lengths_[i], n);
        statistics[3 * n + 2] = matches[n];
      }
      // Compared as percentages, so that rounding breaks ties as it does in sacreBLEU.
      if (double score = 100 * ChrfScore::score(statistics); score > best) {
        best = score;
        std::copy_n(statistics, kSize, out);
      }
    }
  }

 private:
  void read(const Text& text) {
    text.copy_to(buffer_);
    characters_.assign(buffer_.begin(), std::remove_if(buffer_.begin(), buffer_.end(), is_space));
  }

  std::vector<ReferenceNgrams<ChrfScore::kOrder>> ngrams_;
  std::vector<size_t> lengths_;
  std::u32string buffer_;
  Symbols characters_;
};

// `reference_strings` holds the first segment's references, then the second's, and so on.
template <class Counter, class... Options>
nb::object count_all(nb::tuple strings, InputArray<int64_t, 1> offsets, nb::tuple reference_strings,
                     size_t threads, Options... options) {
  check_offsets(offsets, strings.size());
  std::vector<Text> texts = texts_of(strings), references = texts_of(reference_strings);
  size_t segments = offsets.size() - 1, each = segments ? references.size() / segments : 1;
  if (each == 0 || each * segments != references.size()) {
    throw nb::value_error("every segment needs the same number of references");
  }
  std::vector<int32_t> statistics(texts.size() * Counter::kSize);
  {
    nb::gil_scoped_release released;
    parallel_for(segments, threads, [&](size_t segment, size_t) {
      Counter counter(&references[segment * each], each, options...);
      std::unordered_map<Text, const int32_t*, Text::Hash> counted;
      counted.reserve(offsets(segment + 1) - offsets(segment));
      for (int64_t row = offsets(segment); row < offsets(segment + 1); ++row) {
        int32_t* out = &statistics[row * Counter::kSize];
        if (auto [entry, added] = counted.try_emplace(texts[row], out); added) {
          counter.count(texts[row], out);
        } else {
          std::copy_n(entry->second, Counter::kSize, out);
        }
      }
    });
  }
  return to_numpy(std::move(statistics), {texts.size(), Counter::kSize});
}

template <class Score, class... Options>
nb::object score_all(InputArray<double, 2> statistics, Options... options) {
  if (statistics.shape(1) != Score::kSize) throw nb::value_error("statistics of another metric");
  std::vector<double> scores(statistics.shape(0));
  for (size_t row = 0; row < scores.size(); ++row) {
    scores[row] = 100 * Score::score(statistics.data() + row * Score::kSize, options...);
  }
  return to_numpy(std::move(scores));
}

}  // namespace
}  // namespace nmtsmt

NB_MODULE(_reference_counts, module) {
  using namespace nmtsmt;
  module.def("bleu_statistics", &count_all<BleuCounter, bool>);
  module.def("chrf_statistics", &count_all<ChrfCounter>);
  module.def("bleu_scores", &score_all<BleuScore, bool>);
  module.def("chrf_scores", &score_all<ChrfScore>);
}
