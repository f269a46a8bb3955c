// Compiles the tables of a `Bridge` from the simulator's values, the corpus and a tokenizer.
#pragma once

#include "multidomain/phrasebook.hpp"
#include "multiwoz/prepare.hpp"
#include "ubar/format.hpp"
#include "ubar/online_bridge.hpp"

namespace throng::ubar {

/// The hash by which `Bridge::term` knows a word.
uint64_t word_hash(std::string_view word);

struct BridgeTables {
  multidomain::Phrasebook phrasebook;
  std::vector<Layout> layout = {};  ///< Just one.
  Tokens tokens = {};
  std::vector<uint64_t> rows = {};
  std::vector<Entry> entries = {};
  std::vector<uint16_t> entry_numbers = {};
  std::vector<Spelling> spellings = {};
  std::vector<Term> terms = {};

  static BridgeTables compile(const multidomain::World& world, const multiwoz::PreparedCorpus& corpus,
                              const Path& data_folder, const Format& format, multiwoz::TrainTimes times);

  /// `place` gives the address of each vector's elements, in the same memory as the other two.
  template <class Place>
  [[nodiscard]] Bridge bridge(const multidomain::Tables* tables, multidomain::Wording wording,
                              Place place) const {
    return {tables,
            wording,
            place(layout),
            place(tokens),
            place(rows),
            place(entries),
            place(entry_numbers),
            place(spellings),
            static_cast<int32_t>(spellings.size()),
            place(terms),
            static_cast<int32_t>(terms.size())};
  }
};

}  // namespace throng::ubar
