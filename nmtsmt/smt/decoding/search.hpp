// Beam search over stacks of hypotheses, filled exhaustively or by cube pruning.
//
// The survivors of a stack form groups with the same coverage and last position. A group and a
// span that may follow it form a grid of hypotheses by options, which waits for its own stack.
#pragma once

#include <cmath>

#include "nmtsmt/core/native/file_error.hpp"
#include "nmtsmt/smt/decoding/cancellation.hpp"
#include "nmtsmt/smt/decoding/lattice.hpp"
#include "nmtsmt/smt/decoding/sentence_options.hpp"

namespace nmtsmt::decoding {

struct SearchSettings {
  size_t stack_size;
  double beam;       // The most by which a hypothesis may rank below the best of its stack.
  size_t pop_limit;  // Zero for exhaustive filling.
  size_t longest_phrase;
  size_t nbest;
};

// `kHistory` is the model's has_history(), so that other models pay nothing for those features.
template <bool kHistory>
class Search {
 public:
  explicit Search(const Model& model)
      : model_(model), cache_(model), lm_(model), history_(model) {}

  // The lattice points into `markup`.
  Lattice& run(std::string_view sentence, const Markup& markup, const SearchSettings& settings,
               const Cancellation& cancellation) {
    cache_.trim();
    options_.collect(sentence, markup, std::min(settings.longest_phrase, model_.longest_source()),
                     cache_);
    limits_ = markup.limits_reordering() ? &markup : nullptr;
    reach_ = model_.distortion_limit < 0 ? options_.length() : model_.distortion_limit;
    auto& nodes = lattice_.nodes;
    // Zones can lead every hypothesis into a dead end. Translating in order never does.
    do {
      fill_stacks(settings, cancellation);
    } while (lattice_.first_complete == nodes.size() && std::exchange(reach_, 0) > 0);
    // Finite scores always leave a complete hypothesis.
    auto is_finite = [](const Node& node) { return std::isfinite(node.score); };
    if (std::none_of(nodes.begin() + lattice_.first_complete, nodes.end(), is_finite))
      throw FileError("its scores overflow", "the model", 0, "Check its weights and files.");
    return lattice_;
  }

 private:
  struct Group {
    uint32_t first, size;  // Its nodes, best first.
    uint32_t coverage;
    double future;
    float best_leave[kOrientations];  // The highest leave score among its nodes.
  };
  struct Grid {
    double promise;  // An estimate of its best rank.
    double ceiling;  // None of its ranks is higher.
    double future;
    const OptionList* list;
    uint32_t first, size, coverage;  // Of the group.
    float distortion;
    Span span;
  };
  struct Cell {
    double rank;
    LmScorer::Step step;
    uint32_t grid, row, column;
    std::conditional_t<kHistory, uint64_t, uint32_t> history_key;
    bool operator<(const Cell& other) const { return rank < other.rank; }
  };

  // A cell whose n-grams are on their way from memory.
  struct Query {
    uint64_t grid_key;
    uint32_t grid, row, column;
  };
  static constexpr size_t kQueriesInFlight = 16;

  void fill_stacks(const SearchSettings& settings, const Cancellation& cancellation) {
    start();
    size_t limit = settings.pop_limit ? settings.pop_limit : settings.stack_size;
    for (int covered = 1; covered <= options_.length(); ++covered) {
      cancellation.check();
      complete_ = covered == options_.length();
      // The last stack must be able to hold a whole list, with room for repeated strings.
      stack_.reset(complete_ ? std::max(limit, 2 * settings.nbest) : limit, settings.beam,
                   settings.nbest > 1);
      grids_.clear();
      grids_.swap(waiting_[covered % waiting_.size()]);
      settings.pop_limit ? fill_by_cube_pruning(settings.pop_limit) : fill_exhaustively();
      lattice_.first_complete = uint32_t(lattice_.nodes.size());
      keep_survivors(covered);
    }
  }

  void start() {
    static const Option nothing;
    if constexpr (kHistory) history_.begin();  // Its derivations have the nodes' numbers.
    coverages_.reset(options_.length());
    waiting_.resize(options_.longest() + 1);
    for (auto& grids : waiting_) grids.clear();
    lattice_.arcs.clear();
    lattice_.nodes.assign(1, {0, lm_.begin(), &nothing, Span(), kNone});
    lattice_.first_complete = 0;
    if (options_.length() == 0)
      for (auto& entry : model_.lms)
        lattice_.nodes[0].score += entry->weight * entry->model.sentence({});
    add_grids({0, 1, 0, options_.future(0, options_.length()), {}}, 0);
  }

  void add_grids(const Group& group, int covered) {
    const int length = options_.length(), reach = reach_;
    const Node& best = lattice_.nodes[group.first];
    const int last = best.span.end, first_gap = coverages_.next(group.coverage, false, 0, length);
    for (int gap = first_gap; gap < length && gap <= last + reach;) {
      int gap_end = coverages_.next(group.coverage, true, gap, length);
      for (int start = std::max(gap, last - reach); start < gap_end; ++start) {
        // After leaving a gap behind, the jump back to it must stay within the limit.
        int latest = start == first_gap ? gap_end : std::min(gap_end, first_gap + reach);
        if (start > last + reach || start >= latest) break;
        double before = group.future - options_.future(gap, gap_end) + options_.future(gap, start);
        for (int end = start + 1; end <= std::min(latest, start + options_.longest()); ++end) {
          if (const OptionList* list = options_.at(start, end)) {
            Span span{uint16_t(start), uint16_t(end)};
            if (limits_ && !limits_->allows(coverages_, group.coverage, first_gap, span, reach))
              continue;
            waiting_[(covered + span.size()) % waiting_.size()].push_back(
                make_grid(group, span, *list, before + options_.future(end, gap_end)));
          }
        }
      }
      gap = coverages_.next(group.coverage, false, gap_end, length);
    }
  }

  Grid make_grid(const Group& group, Span span, const OptionList& list, double future) const {
    const Node& best = lattice_.nodes[group.first];
    float distortion = -float(model_.weights[model_.distortion_column] * jump(best.span, span));
    double base = best.score + distortion + future;
    Orientation way = orientation(best.span, span);
    auto most = [&](Orientation way) { return group.best_leave[way] + list.highest[way]; };
    // The nodes of a group differ only in where their last phrase starts.
    float gain = way == kSwap || way == kLeft ? std::max(most(kSwap), most(kLeft)) : most(way);
    if constexpr (kHistory) gain += history_.gap_ceiling(group.first, span);
    return {base + best.option->leave[way] + list.highest_estimate[way],
            base + gain, future, &list, group.first, group.size, group.coverage, distortion, span};
  }

  // The most promising grids go first, so that the stack's threshold rises early; from then on
  // most hypotheses are ruled out by their ceilings, before any language-model query.
  void fill_exhaustively() {
    order_.clear();
    for (uint32_t i = 0; i < grids_.size(); ++i) order_.push_back({grids_[i].promise, i});
    auto leaders = order_.begin() + std::min<size_t>(order_.size(), 16);
    std::partial_sort(order_.begin(), leaders, order_.end());
    for (auto item = order_.begin(); item != leaders; ++item) expand(item->number);
    auto end = std::remove_if(leaders, order_.end(), [this](auto& item) {
      return grids_[item.number].ceiling < stack_.threshold();
    });
    sorter_.sort(leaders, end);
    for (auto item = leaders; item != end; ++item) expand(item->number);
    answer_queries();
  }

  void expand(uint32_t number) {
    const Grid& grid = grids_[number];
    const OptionList& list = *grid.list;
    const uint64_t key = grid_key(grid);
    const double headroom = grid.ceiling - lattice_.nodes[grid.first].score;
    const float gaps = kHistory ? history_.gap_ceiling(grid.first, grid.span) : 0;
    for (uint32_t index = grid.first; index < grid.first + grid.size; ++index) {
      Node& node = lattice_.nodes[index];
      if (node.score + headroom < stack_.threshold()) break;
      Orientation way = orientation(node.span, grid.span);
      const double base = base_rank(grid, node, way);
      double most = base;  // With the most that History adds whatever the option.
      History::Approach approach{};
      if constexpr (kHistory) {
        approach = history_.approach(index, grid.span);
        most += approach.leave_score + gaps;
      }
      if (most + list.highest[way] < stack_.threshold()) continue;
      LmScorer::Context context = context_of(node);
      const LmScorer::Shortening shortening = lm_.shortening(context);
      // Rows leave out the end of the sentence, so the last stack queries everything.
      const LmScorer::RowEntry* row = complete_ ? nullptr : lm_.row(context, list);
      const float *fixed = list.fixed[way], *ceilings = list.ceilings[way];
      double threshold = stack_.threshold();
      for (uint32_t i = 0, size = list.size; i < size; ++i) {
        if (!row || row[i].signature & shortening.earlier) {
          if (most + ceilings[i] < threshold) continue;
          lm_.prefetch(context, list.options[i], 2);
          queries_.push_back({key, number, index - grid.first, i});
        } else {
          double rank = base + (fixed[i] + row[i].score + shortening.backoff);
          History::Step step{0, 0};
          if constexpr (kHistory) {
            const PhraseDetails& details = *list.options[i].details;
            double gain = most - base + details.enter[approach.enter] + details.ceiling;
            if (rank + gain < threshold) continue;
            step = history_.score(index, list.options[i], grid.span);
            rank += step.score;
          }
          if (rank < threshold) continue;
          add(number, key ^ step.key, index, list.options[i], rank, row[i].next_key);
          threshold = stack_.threshold();
        }
      }
      if (queries_.size() >= kQueriesInFlight) answer_queries();
    }
  }

  void answer_queries() {
    for (const Query& query : queries_)
      add(scored_cell(query.grid, query.row, query.column), query.grid_key);
    queries_.clear();
  }

  void fill_by_cube_pruning(size_t pop_limit) {
    queue_.clear();
    queued_.clear();
    for (size_t grid = 0; grid < grids_.size() + kQueriesInFlight; ++grid) {
      if (grid < grids_.size()) prefetch_cell(grids_[grid], 0, 0);
      if (grid >= kQueriesInFlight) queue_.push_back(scored_cell(grid - kQueriesInFlight, 0, 0));
    }
    // Only this many corners can be popped.
    if (queue_.size() > pop_limit) {
      auto better = [](const Cell& a, const Cell& b) { return b < a; };
      std::nth_element(queue_.begin(), queue_.begin() + pop_limit, queue_.end(), better);
      queue_.resize(pop_limit);
    }
    std::make_heap(queue_.begin(), queue_.end());
    for (size_t pops = 0; pops < pop_limit && !queue_.empty(); ++pops) {
      const Cell cell = queue_.front();
      const Grid& grid = grids_[cell.grid];
      bool down = cell.row + 1 < grid.size && first_visit(cell.grid, cell.row + 1, cell.column);
      bool right =
          cell.column + 1 < grid.list->size && first_visit(cell.grid, cell.row, cell.column + 1);
      if (down) prefetch_cell(grid, cell.row + 1, cell.column);
      if (right) prefetch_cell(grid, cell.row, cell.column + 1);
      pop();
      add(cell, grid_key(grid));
      if (down) push(scored_cell(cell.grid, cell.row + 1, cell.column));
      if (right) push(scored_cell(cell.grid, cell.row, cell.column + 1));
    }
  }

  [[gnu::flatten]] void prefetch_cell(const Grid& grid, uint32_t row, uint32_t column) {
    LmScorer::Context context = context_of(lattice_.nodes[grid.first + row]);
    for (uint32_t history : {1, 2}) lm_.prefetch(context, grid.list->options[column], history);
  }

  // The node's context must be stored.
  Cell scored_cell(uint32_t number, uint32_t row, uint32_t column) {
    const Grid& grid = grids_[number];
    const Node& node = lattice_.nodes[grid.first + row];
    Orientation way = orientation(node.span, grid.span);
    LmScorer::Step step = lm_.score(node.context, grid.list->options[column], complete_);
    double rank = base_rank(grid, node, way) + (grid.list->fixed[way][column] + step.score);
    Cell cell{rank, step, number, row, column, 0};
    if constexpr (kHistory) {
      History::Step added = history_.score(grid.first + row, grid.list->options[column], grid.span);
      cell.rank += added.score, cell.history_key = added.key;
    }
    return cell;
  }

  void push(const Cell& cell) {
    queue_.push_back(cell);
    std::push_heap(queue_.begin(), queue_.end());
  }

  // As std::pop_heap, whose choice between two children is a branch that cannot be predicted.
  void pop() {
    const Cell last = queue_.back();
    queue_.pop_back();
    Cell* heap = queue_.data();
    const size_t size = queue_.size();
    if (size == 0) return;
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < size; hole = child) {
      if (child + 1 < size) child += !(heap[child + 1] < heap[child]);
      heap[hole] = heap[child];
    }
    for (size_t parent; hole > 0 && heap[parent = (hole - 1) / 2] < last; hole = parent)
      heap[hole] = heap[parent];
    heap[hole] = last;
  }

  bool first_visit(uint32_t grid, uint32_t row, uint32_t column) {
    // A cell on the edge of its grid has only one neighbour that leads to it.
    if (row == 0 || column == 0) return true;
    return queued_.insert(extend_hash(grid, uint64_t(row) << 32 | column)).second;
  }

  static double base_rank(const Grid& grid, const Node& node, Orientation way) {
    return node.score + grid.future + (grid.distortion + node.option->leave[way]);
  }

  LmScorer::Context context_of(Node& node) {
    if (node.context.stored == kNone) {
      const Node& previous = lattice_.nodes[lattice_.arcs[node.arcs].previous];
      node.context.stored = lm_.store(previous.context, *node.option);
    }
    return node.context;
  }

  uint64_t group_key(const Grid& grid) const {
    return extend_hash(coverages_.hash_with(grid.coverage, grid.span), grid.span.end);
  }

  uint64_t grid_key(const Grid& grid) const {
    // Where the last phrase starts matters only while the next one could swap with it.
    bool can_swap = !model_.reordering.empty() && grid.span.start > 0 &&
                    !coverages_.has(grid.coverage, grid.span.start - 1);
    return extend_hash(group_key(grid), can_swap ? grid.span.start : 0);
  }

  void add(uint32_t number, uint64_t key, uint32_t previous, const Option& option, double rank,
           uint64_t lm_key) {
    const Grid& grid = grids_[number];
    Arc arc{rank - grid.future, &option, grid.span, previous, kNone};
    stack_.add(key ^ lm_key ^ option.leave_key, arc, rank, lm_key, number);
  }

  void add(const Cell& cell, uint64_t key) {
    if (cell.rank < stack_.threshold()) return;
    const Grid& grid = grids_[cell.grid];
    if constexpr (kHistory) key ^= cell.history_key;
    add(cell.grid, key, grid.first + cell.row, grid.list->options[cell.column], cell.rank,
        cell.step.next_key);
  }

  void keep_survivors(int covered) {
    const std::vector<Stack::Entry>& entries = stack_.survivors();
    groups_.clear();
    group_numbers_.clear();
    memberships_.clear();
    for (const Stack::Entry& entry : entries) {
      const Grid& grid = grids_[entry.grid];
      auto [number, is_new] = group_numbers_.insert(group_key(grid));
      if (is_new) {
        *number = uint32_t(groups_.size());
        groups_.push_back({0, 0, coverages_.add(grid.coverage, grid.span), grid.future, {}});
        std::fill_n(groups_.back().best_leave, kOrientations, -float(kInfinity));
      }
      ++groups_[*number].size;
      memberships_.push_back(*number);
    }
    uint32_t next = uint32_t(lattice_.nodes.size());
    for (Group& group : groups_) group.first = next, next += std::exchange(group.size, 0);
    lattice_.nodes.resize(next);
    for (size_t i = 0; i < entries.size(); ++i) {
      Group& group = groups_[memberships_[i]];
      const Arc& arc = lattice_.arcs[entries[i].arcs];
      lattice_.nodes[group.first + group.size++] = {
          arc.score, {entries[i].lm_key, kNone}, arc.option, arc.span, entries[i].arcs};
      for (int way = 0; way < kOrientations; ++way) {
        float leave = arc.option->leave[way];
        if constexpr (kHistory) leave += arc.option->details->best_leave();
        group.best_leave[way] = std::max(group.best_leave[way], leave);
      }
    }
    if constexpr (kHistory) {
      for (uint32_t node = lattice_.first_complete; node < next; ++node) {
        const Arc& arc = lattice_.arcs[lattice_.nodes[node].arcs];
        history_.store(arc.previous, *arc.option, arc.span);
      }
    }
    for (const Group& group : groups_) add_grids(group, covered);
  }

  const Model& model_;
  OptionCache cache_;
  SentenceOptions options_;
  LmScorer lm_;
  History history_;
  Coverages coverages_;
  Lattice lattice_;
  Stack stack_{lattice_.arcs};
  const Markup* limits_ = nullptr;          // If the sentence has walls or zones.
  int reach_ = 0;                           // The longest jump.
  bool complete_ = false;                   // The stack being filled is the last.
  std::vector<Grid> grids_;                 // Those of the stack being filled.
  std::vector<std::vector<Grid>> waiting_;  // Those of the next stacks, in a ring.
  std::vector<Ranked> order_;
  RankSorter sorter_;
  std::vector<Query> queries_;
  std::vector<Cell> queue_;
  HashMap<bool> queued_;
  std::vector<Group> groups_;
  HashMap<uint32_t> group_numbers_;
  std::vector<uint32_t> memberships_;
};

}  // namespace nmtsmt::decoding
