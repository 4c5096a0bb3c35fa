// The shapes of the clauses that one segment's outputs have.
//
// A shape is the function words from one punctuation mark to the next, with a slot for each run of
// content words: ", even though the _ is _ in _ ." A new wording that keeps a shape is seldom
// ungrammatical. A new shape is often half of one construction and half of another.
#pragma once

#include <set>
#include <vector>

#include "nmtsmt/selection/combine/ngram_gains.hpp"

namespace nmtsmt::combine {

class ClauseShapes {
 public:
  using Shape = std::vector<int32_t>;

  static std::vector<Shape> of(const Sentence& sentence) {
    std::vector<Shape> shapes(1);
    for (const Token& token : sentence) {
      Shape& shape = shapes.back();
      const int32_t symbol = is_content(token) ? kSlot : is_stop(token) ? kAnyStop : token.word;
      if (symbol != kSlot || shape.back() != kSlot) shape.push_back(symbol);
      if (is_punctuation(token)) shapes.push_back({symbol});
    }
    return shapes;
  }

  void learn(const Sentence& output) {
    for (Shape& shape : of(output)) known_.insert(std::move(shape));
  }

  bool has_all_of(const Sentence& sentence) const {
    for (const Shape& shape : of(sentence)) {
      if (!known_.count(shape)) return false;
    }
    return true;
  }

 private:
  static constexpr int32_t kSlot = -3, kAnyStop = -4;

  std::set<Shape> known_;
};

}  // namespace nmtsmt::combine
