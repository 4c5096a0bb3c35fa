// Interpolated modified Kneser-Ney estimation (Heafield et al., 2013) in three sorts.
//
// N-grams are always held newest word first, so that sorting brings those with a common suffix
// together. Besides the sorters' buffers, memory grows only with the vocabulary.
#pragma once

#include <array>
#include <cmath>

#include "nmtsmt/smt/counting/blocks.hpp"
#include "nmtsmt/smt/counting/words.hpp"

namespace nmtsmt::counting {

class KneserNey {
 public:
  using Discounts = std::array<double, 3>;        // For adjusted counts 1, 2, and 3 or more.
  using CountsOfCounts = std::array<uint64_t, 4>;  // N-grams with adjusted counts 1 to 4.

  // Two sorters are at work at a time, so each should be given half of the memory.
  KneserNey(size_t order, const SortOptions& options)
      : order_(order),
        threads_(options.threads),
        sizes_(order),
        counts_of_counts_(order),
        occurrences_(options),
        by_context_(options),
        entries_(options) {}

  // Leaves out the n-grams of this order or higher that occur once. Their mass goes to the back-off.
  void prune_singletons(size_t lowest_order) { lowest_pruned_order_ = lowest_order; }

  // Step 1: record the longest n-gram that ends at each word. Returns the number of words.
  size_t add_sentence(std::string_view line) {
    sentence_.assign(1, kStart);
    words_.append_line(line, sentence_);
    sentence_.push_back(kEnd);
    for (size_t last = 1; last < sentence_.size(); ++last) {
      record_.clear();
      for (size_t back = 0; back < order_ && back <= last; ++back)
        put_number(record_, sentence_[last - back]);
      occurrences_.add(record_);
    }
    return sentence_.size() - 2;
  }

  // Step 2. The sorted n-grams are the leaves of a trie. A leaf's adjusted count is its raw count,
  // and an inner node's is its number of children.
  std::vector<CountsOfCounts> adjust_counts() {
    std::vector<Word> path, leaf;
    std::vector<uint64_t> adjusted(order_), raw(order_);
    for (Word unseen : {kUnknown, kStart}) add_adjusted(&unseen, 1, 0, 0, 0);
    for (MergedRuns ngrams = occurrences_.finish(); ngrams.next(); path.swap(leaf)) {
      leaf.clear();
      for (auto rest = ngrams.record(); !rest.empty();) leaf.push_back(Word(take_number(rest)));
      size_t shared =
          std::mismatch(path.begin(), path.end(), leaf.begin(), leaf.end()).first - path.begin();
      for (size_t n = shared; n < path.size(); ++n)
        add_adjusted(path.data(), n + 1, adjusted[n], adjusted[n], raw[n]);
      if (shared > 0) ++adjusted[shared - 1];
      for (size_t n = shared; n < leaf.size(); ++n) adjusted[n] = 1, raw[n] = 0;
      for (size_t n = 0; n < leaf.size(); ++n) raw[n] += ngrams.count();
      adjusted[leaf.size() - 1] = ngrams.count();
    }
    // lmplz tallies the very last n-grams by their raw counts; so do we, to get its discounts.
    for (size_t n = 0; n < path.size(); ++n)
      add_adjusted(path.data(), n + 1, adjusted[n], raw[n], raw[n]);
    return counts_of_counts_;
  }

  // Step 3. A context comes straight after its own suffix or that suffix's other extensions, so
  // the latest probabilities of the order below are the ones to interpolate with.
  void interpolate(const std::vector<Discounts>& discounts) {
    std::vector<std::vector<float>> latest(order_ + 1, std::vector<float>(words_.size()));
    std::fill(latest[0].begin(), latest[0].end(), 1.0f / float(words_.size() - 1));
    std::string context;
    std::vector<std::pair<Word, uint64_t>> followers;
    MergedRuns ngrams = by_context_.finish();
    for (bool more = ngrams.next(); more;) {
      std::string_view rest = ngrams.record();
      context = take_through(rest, kEndOfContext);
      followers.clear();
      size_t pruned = 0;  // Each has a count of 1.
      for (; more && ngrams.record().substr(0, context.size()) == context; more = ngrams.next()) {
        rest = ngrams.record().substr(context.size());
        Word word = Word(take_number(rest));
        if (rest.empty()) {
          ++pruned;
        } else {
          followers.emplace_back(word, take_number(rest));
        }
      }
      if (followers.empty()) continue;
      context.pop_back();
      size_t length = 0;
      for (rest = context; !rest.empty(); ++length) take_number(rest);

      auto discount = [&of_order = discounts.at(length)](uint64_t count) {
        return count == 0 ? 0 : of_order[std::min<uint64_t>(count, 3) - 1];
      };
      double total = double(pruned), freed = total;
      for (auto [word, count] : followers) total += double(count), freed += discount(count);
      if (length > 0) add_entry(length, nullptr, context, kBackoff, float(freed / total));
      for (auto [word, count] : followers) {
        float probability =
            float((double(count) - discount(count) + freed * latest[length][word]) / total);
        latest[length + 1][word] = probability;
        add_entry(length + 1, &word, context, kProbability, word == kStart ? 1 : probability);
      }
    }
  }

  // Step 4: calls write(text, number of n-grams in it) for each piece of the ARPA file.
  void write_arpa(const nanobind::callable& write) {
    std::string header = "\\data\\\n";
    for (size_t n = 1; n <= order_; ++n) {
      header += "ngram " + std::to_string(n) + "=" + std::to_string(sizes_[n - 1]) + "\n";
      entries_.add(std::string(1, char(n)));  // Sorts first in its order; prints as the heading.
    }
    send(write, header, 0);
    transform_blocks(
        entries_.finish(), threads_,
        [](std::string_view entry) { return entry.substr(0, entry.size() - 1 - sizeof(float)); },
        [this](const Block& block) { return format(block); },
        [&](std::pair<std::string, size_t> piece) { send(write, piece.first, piece.second); });
    send(write, "\n\\end\\\n", 0);
  }

  const std::vector<uint64_t>& sizes() const { return sizes_; }
  size_t spills() const { return occurrences_.spills() + by_context_.spills() + entries_.spills(); }

 private:
  static constexpr Word kUnknown = 0, kStart = 1, kEnd = 2;
  static constexpr Word kEndOfContext = kUnknown;  // Sorts first, and is in no context.
  enum Kind { kBackoff, kProbability };

  void add_adjusted(const Word* ngram, size_t n, uint64_t count, uint64_t tallied_as,
                    uint64_t raw) {
    bool kept = n < lowest_pruned_order_ || raw > 1;
    sizes_[n - 1] += kept;
    if (tallied_as >= 1 && tallied_as <= 4) ++counts_of_counts_[n - 1][tallied_as - 1];
    record_.clear();
    for (size_t i = 1; i < n; ++i) put_number(record_, ngram[i]);
    put_number(record_, kEndOfContext);
    put_number(record_, ngram[0]);
    if (kept) put_number(record_, count);
    by_context_.add(record_);
  }

  // The n-gram is `context`, followed by `word` if there is one.
  void add_entry(size_t n, const Word* word, std::string_view context, Kind kind, float value) {
    record_.clear();
    put_number(record_, n);
    if (word) put_number(record_, *word);
    record_.append(context);
    put_number(record_, kind);
    put_float(record_, value);
    entries_.add(record_);
  }

  std::pair<std::string, size_t> format(const Block& block) const {
    std::string text;
    std::vector<Word> ngram;
    size_t lines = 0;
    float backoff = 0;
    for (size_t i = 0; i < block.size(); ++i) {
      std::string_view rest = block[i];
      size_t n = take_number(rest);
      if (rest.empty()) {
        text += "\n\\" + std::to_string(n) + "-grams:\n";
        continue;
      }
      ngram.resize(n);
      while (n > 0) ngram[--n] = Word(take_number(rest));
      bool is_backoff = take_number(rest) == kBackoff;
      float logarithm = float(std::log10(double(std::min(take_float(rest), 1.0f))));
      if (is_backoff) {
        backoff = logarithm;
        continue;
      }
      print(text, logarithm);
      char separator = '\t';
      for (Word word : ngram) (text += std::exchange(separator, ' ')) += words_[word];
      if (ngram.size() < order_) print(text += '\t', std::exchange(backoff, 0.0f));
      if (text.back() == '\r') text += '\r';  // Or the word's own would pass for half of a CRLF.
      text += '\n';
      ++lines;
    }
    return {std::move(text), lines};
  }

  size_t order_, threads_, lowest_pruned_order_ = SIZE_MAX;
  Words words_{"<unk>", "<s>", "</s>"};
  std::vector<uint64_t> sizes_;
  std::vector<CountsOfCounts> counts_of_counts_;
  ExternalSorter occurrences_;  // n-gram
  ExternalSorter by_context_;   // context, kEndOfContext, word, adjusted count unless pruned
  ExternalSorter entries_;      // n, n-gram, Kind, value
  std::vector<Word> sentence_;
  Bytes record_;
};

}  // namespace nmtsmt::counting
