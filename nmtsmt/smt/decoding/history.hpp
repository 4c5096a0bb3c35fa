// The features that depend on more of a derivation than its last phrase: hierarchical reordering
// (Galley and Manning, 2008) and operation sequence models.
#pragma once

#include "nmtsmt/smt/decoding/model.hpp"
#include "nmtsmt/smt/decoding/operations.hpp"

namespace nmtsmt::decoding {

// What those features know of a phrase on its own.
struct PhraseDetails {
  float enter[kOrientations], leave[kOrientations];  // Weighted hierarchical reordering scores.
  uint64_t leave_key;
  const Operation* operations;
  uint32_t count;
  float ceiling;  // The most that its operations add, besides what gap_ceiling() allows for.

  float best_enter() const { return *std::max_element(enter, enter + kOrientations); }
  float best_leave() const { return *std::max_element(leave, leave + kOrientations); }
};

// Holds the beginnings of derivations. Each is named by its number, and 0 is the empty one.
class History {
 public:
  struct Step {
    uint64_t key;  // Equal after steps that no continuation can tell apart, coverage aside.
    float score;
  };
  // What hierarchical reordering makes of a span, whatever phrase translates it.
  struct Approach {
    Orientation enter, leave;
    float leave_score;
  };

  explicit History(const Model& model)
      : model_(model), models_(model.operation_models),
        hierarchical_(model.has_hierarchical_reordering()),
        cache_(models_.empty() ? 0 : kCacheSlots) {}

  // Gives details to the phrase of a table's record.
  void describe(Phrase& phrase, Words source, const Table& table, uint64_t record, Arena& arena) {
    if (!models_.empty()) list_operations(source, table, record);
    attach_details(phrase, arena);
  }

  // Gives details to a copied word, or else to a phrase that has no word alignment.
  void describe(Phrase& phrase, Words source, bool copied, Arena& arena) {
    if (!models_.empty()) {
      links_.assign(copied, {0, 0});
      operations_ = &lister_.list(source, split(copied ? kCopyOperation : phrase.text), links_);
    }
    attach_details(phrase, arena);
  }

  // The operation sequence models' weighted score of a pair without a context.
  float estimate(const Phrase& phrase) {
    return estimate(phrase.details->operations, phrase.details->count);
  }

  float estimate(Words source, const Table& table, uint64_t record) {
    if (models_.empty()) return 0;
    list_operations(source, table, record);
    return estimate(operations_->data(), operations_->size());
  }

  // Forgets all derivations but the empty one.
  void begin() {
    static const PhraseDetails none{};
    static const Phrase nothing = [] {
      Phrase phrase;
      phrase.details = &none;
      return phrase;
    }();
    pasts_.assign(1, {&nothing, Span(), false, false, 0, 0, 0, 1});
    runs_.assign(1, OperationWalk::kEverything);
    blocks_.assign(1, {0, Span(), 0});
    states_.clear();
    for (auto& entry : models_) states_.push_back(entry->model.begin());
  }

  Approach approach(uint32_t number, Span span) const {
    const Past& past = pasts_[number];
    // Looking forward, a jump counts as none if the words passed over may yet join the next block.
    Orientation leave = orientation(past.span, span);
    if (leave == kRight && past.free_right) leave = kMonotone;
    if (leave == kLeft && past.free_left) leave = kSwap;
    return {orientation(blocks_[past.block].span, span), leave, past.last->details->leave[leave]};
  }

  // The most that the gap features add when any phrase translates `span`.
  float gap_ceiling(uint32_t number, Span span) const {
    const Past& past = pasts_[number];
    const int each_word[] = {span.end - 1 - runs_[past.first_run].start, 1,
                             int(past.runs) + span.size() / 2};
    double most = 0;
    for (auto& entry : models_)
      for (size_t i = 0; i < OperationWalk::kDeletions && i + 1 < entry->width; ++i)
        most += std::max(0.0, model_.weights[entry->column + 1 + i]) * each_word[i] * span.size();
    return float(most);
  }

  // The most that score() can give, without a query.
  float ceiling(uint32_t number, const Phrase& phrase, Span span) const {
    Approach way = approach(number, span);
    return way.leave_score + phrase.details->enter[way.enter] + phrase.details->ceiling +
           gap_ceiling(number, span);
  }

  [[gnu::noinline]] Step score(uint32_t number, const Phrase& phrase, Span span) {
    Step step{0, 0};
    if (hierarchical_) {
      Approach way = approach(number, span);
      step = {push(pasts_[number].block, span).key ^ phrase.details->leave_key,
              way.leave_score + phrase.details->enter[way.enter]};
    }
    if (models_.empty()) return step;
    walk(number, phrase, span);
    uint64_t tokens = hash_phrase(walk_.tokens);
    step.key = extend_hash(step.key, uint64_t(walk_.cursor));
    for (size_t i = 0; i < models_.size(); ++i) {
      const lm::State& before = states_[number * models_.size() + i];
      uint64_t key = extend_hash(before.key + i, tokens);
      Slot& slot = cache_[key % kCacheSlots];
      if (slot.key != key || key == 0) {
        lm::State state = before;
        float probability = advance(i, state);
        slot = {key, state.key, probability};
      }
      step.key = extend_hash(step.key, slot.next_key);
      step.score += weigh(i, slot.probability);
    }
    return step;
  }

  // Extends a derivation, and returns the new one's number. The step's values go to `features`.
  uint32_t store(uint32_t number, const Phrase& phrase, Span span, double* features = nullptr) {
    if (features) {
      Approach way = approach(number, span);
      model_.add_reordering(true, *pasts_[number].last, way.leave, phrase, way.enter, features);
    }
    walk(number, phrase, span);
    if (models_.empty()) walk_.cover(span);
    for (size_t i = 0; i < models_.size(); ++i) {
      lm::State state = states_[number * models_.size() + i];
      float probability = advance(i, state);
      states_.push_back(state);
      for (size_t k = 0; features && k < models_[i]->width; ++k)
        features[models_[i]->column + k] += k == 0 ? probability : float(walk_.counts[k - 1]);
    }
    blocks_.push_back(push(pasts_[number].block, span));
    pasts_.push_back({&phrase, span, span.start > 0 && walk_.is_free(span.start - 1),
                      walk_.is_free(span.end), uint16_t(walk_.cursor), uint32_t(blocks_.size() - 1),
                      uint32_t(runs_.size()), uint32_t(walk_.free.size())});
    runs_.insert(runs_.end(), walk_.free.begin(), walk_.free.end());
    return uint32_t(pasts_.size() - 1);
  }

 private:
  static constexpr size_t kCacheSlots = 1 << 15;

  struct Past {
    const Phrase* last;
    Span span;                   // Of `last`,
    bool free_left, free_right;  // and whether the words beside it are still to be translated.
    uint16_t cursor;
    uint32_t block, first_run, runs;
  };
  // The top of a stack of spans, on which neighbours have merged. Block 0 is the empty stack.
  struct Block {
    uint64_t key;
    Span span;
    uint32_t below;
  };
  struct Slot {
    uint64_t key, next_key;
    float probability;
  };

  Block push(uint32_t top, Span span) const {
    for (; top != 0; top = blocks_[top].below) {
      Span other = blocks_[top].span;
      if (other.end != span.start && span.end != other.start) break;
      span = {std::min(span.start, other.start), std::max(span.end, other.end)};
    }
    return {extend_hash(blocks_[top].key, uint64_t(span.start) << 16 | span.end), span, top};
  }

  Words split(std::string_view text) {
    target_.clear();
    for_each_token(text, [this](std::string_view token) { target_.push_back(token); });
    return {target_.data(), uint32_t(target_.size())};
  }

  void list_operations(Words source, const Table& table, uint64_t record) {
    Words target = split(table.target_text(record));
    table.copy_links(record, source.size, target.size, links_);
    operations_ = &lister_.list(source, target, links_);
  }

  void attach_details(Phrase& phrase, Arena& arena) {
    PhraseDetails& details = *arena.make<PhraseDetails>();
    phrase.details = &details;
    details.leave_key = model_.weigh_reordering(true, phrase.features, details.enter, details.leave);
    if (models_.empty()) return;
    details.count = uint32_t(operations_->size());
    details.operations = arena.copy(operations_->data(), details.count);
    walk_alone(details.operations, details.count);
    for (auto& entry : models_) {
      const double* weights = &model_.weights[entry->column];
      if (weights[0] < 0) details.ceiling = float(kInfinity);
      if (constexpr size_t k = OperationWalk::kDeletions; entry->width > 1)
        details.ceiling += float(weights[1 + k] * walk_.counts[k]);
    }
  }

  void walk(uint32_t number, const Phrase& phrase, Span span) {
    const Past& past = pasts_[number];
    walk_.start(&runs_[past.first_run], past.runs, past.cursor);
    for (uint32_t i = 0; i < phrase.details->count; ++i)
      walk_.apply(phrase.details->operations[i], span.start);
  }

  void walk_alone(const Operation* operations, size_t count) {
    walk_.start(&OperationWalk::kEverything, 1, 0);
    for (size_t i = 0; i < count; ++i) walk_.apply(operations[i], 0);
  }

  float estimate(const Operation* operations, size_t count) {
    walk_alone(operations, count);
    float score = 0;
    for (size_t i = 0; i < models_.size(); ++i) {
      lm::State state;
      score += weigh(i, advance(i, state));
    }
    return score;
  }

  // The probability of the latest walk. Moses gives this one in base 10.
  float advance(size_t i, lm::State& state) const {
    return models_[i]->model.advance(state, walk_.tokens.data(), walk_.tokens.size()) / lm::kLn10;
  }

  float weigh(size_t i, float probability) const {
    const double* weights = &model_.weights[models_[i]->column];
    double score = weights[0] * probability;
    for (size_t k = 1; k < models_[i]->width; ++k) score += weights[k] * walk_.counts[k - 1];
    return float(score);
  }

  const Model& model_;
  const std::vector<std::unique_ptr<Model::OperationModel>>& models_;
  const bool hierarchical_;
  std::vector<Slot> cache_;
  std::vector<Past> pasts_;
  std::vector<Span> runs_;
  std::vector<Block> blocks_;
  std::vector<lm::State> states_;  // One for each past and model.
  OperationWalk walk_;
  OperationLister lister_;
  const std::vector<Operation>* operations_ = nullptr;  // The latest that were listed.
  std::vector<std::string_view> target_;
  std::vector<Link> links_;
};

}  // namespace nmtsmt::decoding
