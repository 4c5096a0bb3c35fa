// What an edit may not do to a sentence, whatever it gains. The rules know no language: they see
// only which tokens are function words, content words or punctuation, and what the donor has.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "nmtsmt/selection/combine/ngram_gains.hpp"

namespace nmtsmt::combine {

// Consecutive tokens of a sentence.
struct Span {
  const Token *first, *last;

  Span(const Sentence& sentence, int from, int to)
      : first(sentence.data() + from), last(sentence.data() + to) {}
  Span(const Sentence& sentence) : Span(sentence, 0, sentence.size()) {}

  const Token* begin() const { return first; }
  const Token* end() const { return last; }

  template <class Test>
  int count_if(Test test) const {
    return std::count_if(first, last, test);
  }
  int count(const Token& token) const {
    return count_if([&](const Token& other) { return other.word == token.word; });
  }
  // How often pair[0] is followed by pair[1].
  int count_pair(const Token* pair) const {
    return std::count_if(first, last - 1, [&](const Token& token) {
      return token.word == pair[0].word && (&token)[1].word == pair[1].word;
    });
  }
};

// The proposal to replace `out`, a part of `ours`, with `in`, a part of `donor`.
class Exchange {
 public:
  Exchange(Span ours, Span out, Span donor, Span in)
      : ours_(ours), out_(out), donor_(donor), in_(in) {}

  // The rules that read only the two spans, and so are cheap enough for every proposal.
  bool is_fair(int content_slack) const {
    return keeps_guards() && keeps_sentences() && keeps_amount_of_content(content_slack);
  }

  // The rules that read the whole text. `result` is `ours` with the exchange made.
  bool suits(Span result) const {
    return exchanges_words() && keeps_shared_content(result) && doubles_no_phrase(result) &&
           keeps_connectives() && keeps_register(result) && keeps_endings(result);
  }

  // Whether the text gets shorter and loses a word for which `agreed` holds.
  template <class Test>
  bool drops(Span result, Test agreed) const {
    return in_.count_if(is_content) < out_.count_if(is_content) &&
           out_.count_if([&](const Token& token) {
             return is_word(token) && agreed(token) && !result.count(token);
           });
  }

 private:
  // The same guarded tokens go in as come out, in the same order.
  bool keeps_guards() const {
    for (const Token *a = out_.first, *b = in_.first;; ++a, ++b) {
      while (a < out_.last && !a->guard) ++a;
      while (b < in_.last && !b->guard) ++b;
      if (a == out_.last || b == in_.last) return a == out_.last && b == in_.last;
      if (a->guard != b->guard) return false;
    }
  }

  // No sentence is split or joined, and no edit reaches from one into the next. The last may gain
  // its full stop, but not lose it: a donor that ends without punctuation may have been cut short.
  bool keeps_sentences() const {
    auto breaks = [](Span span) {
      return span.count_if([&](const Token& t) { return is_stop(t) && &t + 1 < span.last; });
    };
    if (breaks(out_) || breaks(in_)) return false;
    const int stops = in_.count_if(is_stop) - out_.count_if(is_stop);
    if (out_.last->word != kEnd) return stops == 0;
    const Token &old_last = out_.last[-1], &new_last = in_.last[-1];
    return stops == is_stop(new_last) - is_stop(old_last) &&
           (!is_punctuation(old_last) || is_punctuation(new_last));
  }

  // Words on which the systems disagree are cheap to drop, but they mean something: content
  // may only be exchanged for about as much content.
  bool keeps_amount_of_content(int slack) const {
    int out = out_.count_if(is_content), in = in_.count_if(is_content);
    return (out == 0) == (in == 0) && std::abs(out - in) <= slack;
  }

  // A word that leaves needs a new one in its place, or a modifier or conjunction is lost. A
  // content word that comes in must replace one, or it may repeat what is said elsewhere.
  bool exchanges_words() const {
    auto has_own = [](Span span, Span other, auto kind) {
      return span.count_if([&](const Token& t) { return kind(t) && !other.count(t); }) > 0;
    };
    return has_own(out_, in_, is_content) == has_own(in_, out_, is_content) &&
           has_own(out_, in_, is_word) <= has_own(in_, out_, is_word);
  }

  // When the donor orders its clauses differently, an edit would drop or double one. So each
  // content word's count may move towards the donor's and no further, and so may their total.
  bool keeps_shared_content(Span result) const {
    auto strays = [&](auto count, int slack) {
      const int ours = count(ours_), theirs = count(donor_), now = count(result);
      return now < std::min(ours, theirs) - slack || now > std::max(ours, theirs) + slack;
    };
    auto word_strays = [&](const Token& token) {
      return is_content(token) && strays([&](Span text) { return text.count(token); }, 0);
    };
    return !out_.count_if(word_strays) && !in_.count_if(word_strays) &&
           !strays([](Span text) { return text.count_if(is_content); }, 1);
  }

  // Nor may a pair of words, even function words, occur more often than in either text.
  bool doubles_no_phrase(Span result) const {
    for (const Token* pair = in_.first - 1; pair < in_.last; ++pair) {
      if (!is_word(pair[0]) || !is_word(pair[1])) continue;
      const int most = std::max(ours_.count_pair(pair), donor_.count_pair(pair));
      if (result.count_pair(pair) > most) return false;
    }
    return true;
  }

  // "Because ..., we" and "..., so we" are each right, but not together. If a clause gets a new
  // opening and a later one of its sentence opens with a function word, the donor must have that
  // too. If the new opening is a function word, it must have the opening of the clause before.
  bool keeps_connectives() const {
    if (is_word(out_.first[-1])) return true;
    const Token* next = std::find_if(out_.last, ours_.last, [](const Token& token) {
      if (is_stop(token) || token.word == kEnd) return true;
      return is_punctuation(token) && (&token)[1].kind == Kind::kFrequent;
    });
    if (!is_stop(*next) && next->word != kEnd && !donor_.count_pair(next)) return false;
    const Token* mark = out_.first - 1;
    if (mark->kind != Kind::kPunctuation || in_.first->kind != Kind::kFrequent) return true;
    while (is_word(*--mark)) {
    }
    return donor_.count_pair(mark) > 0;
  }

  // If one text keeps to a function word and the other to another ("du" and "Sie", "is" and
  // "was"), they are exchanged everywhere or nowhere.
  bool keeps_register(Span result) const {
    auto half_done = [&](Span part, Span whole, Span other) {
      return part.count_if([&](const Token& token) {
        const int now = result.count(token);
        return token.kind == Kind::kFrequent && !other.count(token) && 0 < now &&
               now < whole.count(token);
      });
    };
    return !half_done(out_, ours_, donor_) || !half_done(in_, donor_, ours_);
  }

  // Where the verb comes last, a sentence's ending holds its tense and politeness. A new ending
  // may not stand beside an old one.
  bool keeps_endings(Span result) const {
    const auto before = endings(ours_), now = endings(result);
    const size_t old = std::count_if(now.begin(), now.end(),
                                     [&](const auto& ending) { return before.count(ending); });
    return old == 0 || old == now.size();
  }

  // The function words, at most two, with which each sentence or quotation ends.
  static std::set<std::pair<int32_t, int32_t>> endings(Span text) {
    std::set<std::pair<int32_t, int32_t>> found;
    for (const Token* end = text.first + 2; end < text.last; ++end) {
      if (end->kind < Kind::kStop || !is_word(end[-1])) continue;
      const bool one = end[-1].kind == Kind::kFrequent;
      const bool two = one && end[-2].kind == Kind::kFrequent;
      found.emplace(two ? end[-2].word : kStart, one ? end[-1].word : kStart);
    }
    return found;
  }

  const Span ours_, out_, donor_, in_;
};

}  // namespace nmtsmt::combine
