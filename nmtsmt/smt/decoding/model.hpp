// A phrase-based model: its files, its weights, and which column each feature value goes to.
#pragma once

#include <array>

#include "nmtsmt/smt/decoding/containers.hpp"
#include "nmtsmt/smt/decoding/table.hpp"
#include "nmtsmt/smt/lm/query.hpp"

namespace nmtsmt::decoding {

// Longer sentences are cropped: time and memory grow with the square of the length.
constexpr size_t kMaxWords = 2048;

enum Orientation { kMonotone, kSwap, kLeft, kRight, kOrientations };

// How `next` lies to `previous`, which is the empty span at 0 before the first phrase.
inline Orientation orientation(Span previous, Span next) {
  // Without branches, which could not be predicted.
  int backward = (next.start < previous.end) * (kLeft - (next.end == previous.start));
  return Orientation(backward + (next.start > previous.end) * kRight);
}

inline int jump(Span previous, Span next) { return std::abs(next.start - previous.end); }

struct PhraseDetails;

// A translation of some source phrase, with all that is known of it without a language model.
struct Phrase {
  std::string_view text;
  const float* features = nullptr;  // By column; null for the empty phrase that starts a sentence.
  float score = 0;                  // Weighted translation scores and penalties.
  float enter[kOrientations] = {};  // Weighted reordering scores towards the previous phrase,
  float leave[kOrientations] = {};  // and towards the next.
  uint64_t leave_key = 0;           // Equal if `leave` is.
  const PhraseDetails* details = nullptr;  // Only if the model has_history().
};

class Model {
 public:
  // A reordering table's column for each orientation; negative if it lacks that direction.
  using Columns = std::array<int, kOrientations>;

  struct PhraseTable {
    Table table;
    size_t column, width, limit;
  };
  struct ReorderingTable {
    Table table;
    size_t column;
    Columns enter, leave;
    bool hierarchical;
  };
  struct LanguageModel {
    lm::Model model;
    size_t column;
    float weight;
  };
  struct OperationModel {
    lm::Model model;
    size_t column, width;
  };
  // Tables that must all hold a pair for it to be used.
  using Path = std::vector<size_t>;

  std::vector<double> weights;
  size_t distortion_column, word_column, phrase_column, unknown_column;
  int distortion_limit;
  std::vector<Path> paths;
  std::vector<std::unique_ptr<PhraseTable>> tables;
  std::vector<std::unique_ptr<ReorderingTable>> reordering;
  std::vector<std::unique_ptr<LanguageModel>> lms;
  std::vector<std::unique_ptr<OperationModel>> operation_models;

  bool has_hierarchical_reordering() const {
    return std::any_of(reordering.begin(), reordering.end(),
                       [](auto& entry) { return entry->hierarchical; });
  }
  // Whether some feature is scored by History.
  bool has_history() const { return !operation_models.empty() || has_hierarchical_reordering(); }

  size_t width() const { return weights.size(); }
  const Table& first_table(const Path& path) const { return tables[path[0]]->table; }

  size_t longest_source() const {
    uint64_t longest = 1;
    for (auto& entry : tables) longest = std::max(longest, entry->table.longest_source());
    return std::min<uint64_t>(longest, kMaxWords);
  }

  size_t longest_target() const {
    uint64_t longest = 1;
    for (auto& entry : tables) longest = std::max(longest, entry->table.longest_target());
    return std::min<uint64_t>(longest, kMaxWords);
  }

  // Sets the features of a record of the path's first table; false if another lacks the pair.
  bool read_features(const Path& path, uint64_t source, uint64_t record, float* features) const {
    const Table& first = first_table(path);
    std::fill_n(features, width(), 0.0f);
    first.copy_scores(record, features + tables[path[0]]->column);
    for (size_t i = 1; i < path.size(); ++i) {
      const PhraseTable& other = *tables[path[i]];
      auto found = other.table.find_target(other.table.find(source), first.target_hash(record));
      if (found.empty()) return false;
      other.table.copy_scores(found.first, features + other.column);
    }
    set_penalties(first.target_text(record), features);
    return true;
  }

  float weigh(const float* features) const {
    double total = 0;
    for (size_t i = 0; i < width(); ++i) total += weights[i] * features[i];
    return float(total);
  }

  // Completes what read_features() gave with the pair's reordering scores.
  Phrase make_phrase(const Path& path, uint64_t source, uint64_t record, float* features) const {
    const Table& table = first_table(path);
    return make_phrase(table.target_text(record), source, table.target_hash(record), features);
  }

  // A translation that the input gives. As in Moses, the first table's columns share its score.
  Phrase given_phrase(std::string_view text, float score, uint64_t source, uint64_t target,
                      Arena& arena) const {
    float* features = arena.make<float>(width());
    std::fill_n(features + tables[0]->column, tables[0]->width,
                std::max(score, kLowestScore) / float(tables[0]->width));
    set_penalties(text, features);
    return make_phrase(text, source, target, features);
  }

  // Adds up the weighted scores of the hierarchical reordering tables, or of the others, for each
  // orientation. Returns a key for `leave`.
  uint64_t weigh_reordering(bool hierarchical, const float* features, float (&enter)[kOrientations],
                            float (&leave)[kOrientations]) const {
    auto weighted = [&](int column) { return column < 0 ? 0 : weights[column] * features[column]; };
    for (auto& entry : reordering) {
      if (entry->hierarchical != hierarchical) continue;
      for (int way = 0; way < kOrientations; ++way) {
        enter[way] += float(weighted(entry->enter[way]));
        leave[way] += float(weighted(entry->leave[way]));
      }
    }
    return key_of(leave);
  }

  // An unknown word as its own translation. `penalty` is the unknown-word feature's value.
  Phrase copy_word(std::string_view word, float penalty, Arena& arena) const {
    float* features = arena.make<float>(width());
    set_penalties(word, features);
    features[unknown_column] = penalty;
    Phrase phrase{{arena.copy(word.data(), word.size()), word.size()}, features, weigh(features)};
    phrase.leave_key = key_of(phrase.leave);
    return phrase;
  }

  // Adds the values of translating `span` as `phrase`, but for language models and History.
  void add_features(const Phrase& previous, Span previous_span, const Phrase& phrase, Span span,
                    double* out) const {
    for (auto& entry : tables)
      for (size_t i = entry->column; i < entry->column + entry->width; ++i)
        out[i] += phrase.features[i];
    for (size_t i : {word_column, phrase_column, unknown_column}) out[i] += phrase.features[i];
    out[distortion_column] -= jump(previous_span, span);
    Orientation way = orientation(previous_span, span);
    add_reordering(false, previous, way, phrase, way, out);
  }

  // Adds the values of the hierarchical reordering tables, or of the others.
  void add_reordering(bool hierarchical, const Phrase& previous, Orientation leave,
                      const Phrase& phrase, Orientation enter, double* out) const {
    for (auto& entry : reordering) {
      if (entry->hierarchical != hierarchical) continue;
      if (int i = entry->enter[enter]; i >= 0) out[i] += phrase.features[i];
      if (int i = entry->leave[leave]; i >= 0 && previous.features) out[i] += previous.features[i];
    }
  }

  void add_lm_features(const std::vector<uint64_t>& sentence, double* out) const {
    for (auto& entry : lms) out[entry->column] += entry->model.sentence(sentence);
  }

 private:
  Phrase make_phrase(std::string_view text, uint64_t source, uint64_t target,
                     float* features) const {
    Phrase phrase{text, features, weigh(features)};
    for (auto& entry : reordering)
      if (RecordRange found = entry->table.find(extend_hash(source, target)); !found.empty())
        entry->table.copy_scores(found.first, features + entry->column);
    phrase.leave_key = weigh_reordering(false, features, phrase.enter, phrase.leave);
    return phrase;
  }

  // `text` has single spaces between its words.
  void set_penalties(std::string_view text, float* features) const {
    size_t words = text.empty() ? 0 : 1 + std::count(text.begin(), text.end(), ' ');
    features[word_column] = -float(words);
    features[phrase_column] = 1;
  }

  static uint64_t key_of(const float (&scores)[kOrientations]) {
    return hash_word({reinterpret_cast<const char*>(scores), sizeof scores});
  }
};

}  // namespace nmtsmt::decoding
