// The corpus's goals as tables, and the goal model that is counted from those for training.
#include <map>

#include "core/error.hpp"
#include "multidomain/compiler.hpp"
#include "multidomain/names.hpp"

namespace throng::multidomain {
namespace {

using multiwoz::WrittenGoal;
using Counts = std::map<uint32_t, int>;

/// The first line of the instructions that speaks of a domain, or their number if none does.
size_t first_mention(Domain domain, const Words& message) {
  const std::map<Domain, std::string> keywords{{kRestaurant, "place to dine"},
                                               {kHotel, "place to stay"},
                                               {kAttraction, "places to go"},
                                               {kPolice, "help"}};
  const auto mentions = [&](const std::string& line) {
    const std::string text = multiwoz::lowered(line);
    return multiwoz::contains(text, domain_name(domain)) ||
           (keywords.contains(domain) && multiwoz::contains(text, keywords.at(domain)));
  };
  return std::ranges::find_if(message, mentions) - message.begin();
}

template <int kCapacity>
void convert(Compilation& compilation, Domain domain, uint32_t allowed, const multiwoz::Slots& written,
             Pairs<kCapacity>& pairs) {
  for (const auto& [key, text] : written) {
    const auto slot = find_field(domain, key);
    require(slot && has_bit(allowed, *slot), "its {} goal has the slot {} out of place", domain_name(domain),
            key);
    require(pairs.size < kCapacity, "its {} goal has more than {} slots in one part", domain_name(domain),
            kCapacity);
    if (!text.empty()) pairs.set(*slot, compilation.add(domain, *slot, text));
  }
}

Goal convert(Compilation& compilation, const WrittenGoal& written) {
  Goal goal{};
  for (const auto& [name, parts] : written.domains) {
    const auto domain = find_domain(name);
    if (!domain || *domain >= kRealDomains) continue;
    require(goal.size < kMaxGoalDomains, "its goal has more than {} domains", kMaxGoalDomains);
    const Schema& schema = compilation.tables.schemas[*domain];
    DomainGoal& part = goal[goal.size++];
    part.domain = *domain;
    convert(compilation, *domain, schema.search, parts.info, part.info);
    convert(compilation, *domain, schema.search, parts.fail_info, part.fail_info);
    convert(compilation, *domain, schema.booking, parts.book, part.book);
    convert(compilation, *domain, schema.booking, parts.fail_book, part.fail_book);
    multiwoz::Slots requests;
    for (const std::string& slot : parts.requests) requests.emplace_back(slot, "?");
    convert(compilation, *domain, schema.requestable, requests, part.requests);
  }
  std::ranges::stable_sort(
      goal, {}, [&](const DomainGoal& part) { return first_mention(part.domain, written.message); });
  return goal;
}

class GoalCounter {
 public:
  explicit GoalCounter(Compilation& compilation)
      : values_(compilation.values), model_(compilation.tables.model) {}

  void add(const Goal& goal, const Words& message) {
    ++goals_;
    uint32_t order = 0;
    int named = 0;
    for (const DomainGoal& part : goal) {
      add(part);
      if (first_mention(part.domain, message) < message.size()) order |= (part.domain + 1U) << (4 * named++);
    }
    if (order != 0) ++orders_[order];
  }

  void finish() {
    require(!orders_.empty(), "the corpus has no training goals");
    model_.orders = store(orders_);
    for (int domain = 0; domain < kRealDomains; ++domain) {
      const OfDomain& counted = domains_[domain];
      GoalModel::OfDomain& model = model_.domains[domain];
      model.slot_sets = store(counted.slot_sets);
      const auto goals = static_cast<float>(std::max(counted.goals, 1));
      for (int slot = 0; slot < kSlots; ++slot) {
        model.constraint_values[slot] = store(counted.constraints[slot]);
        model.booking_values[slot] = store(counted.details[slot]);
        model.request_rates[slot] = static_cast<float>(counted.requests[slot]) / goals;
      }
      model.booking_rate = static_cast<float>(counted.bookings) / goals;
      model.published_booking_rate = static_cast<float>(counted.bookings) / static_cast<float>(goals_);
    }
  }

 private:
  struct OfDomain {
    int goals = 0;
    int bookings = 0;
    int requests[kSlots] = {};
    Counts slot_sets;
    Counts constraints[kSlots];
    Counts details[kSlots];
  };

  void add(const DomainGoal& part) {
    OfDomain& counted = domains_[part.domain];
    ++counted.goals;
    counted.bookings += part.book.empty() ? 0 : 1;
    uint32_t slots = 0;
    for (const Pair& pair : part.info) {
      slots |= bit(pair.slot);
      if (!multiwoz::contains(values_[pair.value], "care")) ++counted.constraints[pair.slot][pair.value];
    }
    ++counted.slot_sets[slots];
    for (const Pair& pair : part.book) ++counted.details[pair.slot][pair.value];
    for (const Pair& pair : part.requests) {
      if (counted.requests[pair.slot]++ == 0) model_.domains[part.domain].requests.add(pair.slot);
    }
  }

  Stretch store(const Counts& counts) {
    const Stretch stretch{model_.pool.size, static_cast<int32_t>(counts.size())};
    require(stretch.first + counts.size() <= std::size(model_.pool.items), "the goals have too many values");
    int total = 0;
    for (const auto& [item, count] : counts) model_.pool.add({item, total += count});
    return stretch;
  }

  const Vocabulary& values_;
  GoalModel& model_;
  int goals_ = 0;
  Counts orders_;
  OfDomain domains_[kRealDomains];
};

}  // namespace

void compile_goals(Compilation& compilation, const std::vector<WrittenGoal>& goals) {
  Tables& tables = compilation.tables;
  require(goals.size() <= std::size(tables.goals.items), "the corpus has more than {} dialogues",
          std::size(tables.goals.items));
  GoalCounter counter(compilation);
  for (const auto split : {multiwoz::Split::kTrain, multiwoz::Split::kDev, multiwoz::Split::kTest}) {
    const int first = tables.goals.size;
    for (const WrittenGoal& written : goals) {
      if (written.split != split || multiwoz::has_no_acts(written.id)) continue;
      try {
        tables.goals.add(convert(compilation, written));
      } catch (const Error& error) {
        fail("MultiWOZ dialogue {}: {}", written.id, error.what());
      }
      if (split == multiwoz::Split::kTrain) counter.add(tables.goals.back(), written.message);
    }
    require(tables.goals.size > first, "the corpus has no {} goals", split_name(split));
    tables.splits[static_cast<int>(split)] = {first, tables.goals.size - first};
  }
  counter.finish();
}

}  // namespace throng::multidomain
