#include "multidomain/compiler.hpp"

#include <cstring>

#include "data/archive.hpp"
#include "data/corpora.hpp"
#include "multidomain/names.hpp"
#include "multidomain/world.hpp"
#include "multiwoz/archive_files.hpp"

namespace throng::multidomain {
namespace {

using multiwoz::as_array;
using multiwoz::as_object;
using multiwoz::as_text;
using multiwoz::Element;
using multiwoz::JsonDocument;

void add_fixed_values(Vocabulary& values) {
  const Words unsure{"?", "dontcare", "none", "no"};
  values.add("");
  for (const std::string& text : unsure) values.add(text);
  for (const std::string& text : unsure) values.add('"' + text + '"');
  for (const char* text : {"yes", "any", "unknown", "cambridge", "the same", "the same day", "monday",
                           "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"})
    values.add(text);
  for (const char* phrase : {"same area as the ", "in the same price range as the ", "the "}) {
    for (int domain = 0; domain < kRealDomains; ++domain)
      values.add(phrase + domain_name(static_cast<Domain>(domain)));
  }
}

void set_schemas(Tables& tables) {
  constexpr uint32_t kContact = slot_set(kAddress, kPhone, kPostcode);
  constexpr uint32_t kJourney = slot_set(kLeave, kArrive, kDeparture, kDestination);
  constexpr uint32_t kHotelFacts = slot_set(kArea, kParking, kPrice, kStars, kInternet, kType);
  constexpr uint32_t kOffer = slot_set(kChoice, kReference);
  const auto set = [&](Domain domain, uint32_t search, uint32_t booking, uint32_t requestable,
                       uint32_t also_heard) {
    Schema& schema = tables.schemas[domain];
    schema.search = search;
    schema.booking = booking;
    schema.requestable = requestable;
    schema.scored = domain == kTaxi ? requestable : search | requestable;
    schema.audible = search | requestable | also_heard | bit(kNoSlot);
    schema.sayable = search | booking | requestable | slot_set(kNoSlot, kChoice, kNotBook);
  };
  set(kAttraction, slot_set(kType, kName, kArea), 0, kContact | slot_set(kFee, kArea, kType),
      slot_set(kChoice, kPrice));
  set(kRestaurant, slot_set(kFood, kPrice, kName, kArea), slot_set(kPeople, kDay, kTime),
      kContact | slot_set(kFood, kArea, kPrice), kOffer);
  set(kTrain, kJourney | bit(kDay), bit(kPeople), slot_set(kTrainId, kDuration, kTicket, kLeave, kArrive),
      kOffer | bit(kPeople));
  set(kHotel, kHotelFacts | bit(kName), slot_set(kPeople, kDay, kStay), kContact | kHotelFacts, kOffer);
  set(kTaxi, kJourney, 0, slot_set(kCar, kPhone), 0);
  set(kHospital, bit(kDepartment), 0, kContact, 0);
  set(kPolice, 0, 0, kContact, 0);
  set(kBooking, 0, 0, 0, slot_set(kDay, kName, kPeople, kReference, kStay, kTime));
  set(kGeneral, 0, 0, 0, 0);

  const std::vector<std::vector<Slot>> tracker_order{
      {kType, kName, kArea},
      {kFood, kPrice, kName, kArea},
      {kLeave, kDestination, kDay, kArrive, kDeparture},
      {kName, kArea, kParking, kPrice, kStars, kInternet, kType},
      {kLeave, kDestination, kDeparture, kArrive},
      {kDepartment}};
  uint8_t next = 0;
  for (size_t domain = 0; domain < tracker_order.size(); ++domain) {
    for (const Slot slot : tracker_order[domain]) tables.filled_bits[domain][slot] = next++;
  }
}

/// Returns the number of rows.
int read_rows(Compilation& compilation, Domain domain, const JsonDocument& document,
              const std::string& origin) {
  Tables& tables = compilation.tables;
  int count = 0;
  for (const Element element : as_array(document.root(), origin)) {
    const size_t row = tables.schemas[domain].rows.first + count++;
    // One row is kept for the taxi.
    require(count <= kMaxRows && row + 1 < std::size(tables.fields), "{} has too many rows", origin);
    for (const auto [key, value] : as_object(element, "a row of " + origin)) {
      ++tables.key_counts[row];
      const auto slot = find_field(domain, key);
      if (slot && value.is_string())
        tables.fields[row][*slot] = compilation.add(domain, *slot, std::string(as_text(value, key)));
    }
  }
  require(count > 0, "{} has no rows", origin);
  return count;
}

void read_cars(Compilation& compilation, const JsonDocument& document, const std::string& origin) {
  const auto lists = as_object(document.root(), origin);
  const int first = compilation.values.size();
  for (const Element colour : as_array(multiwoz::member(lists, "taxi_colors"), origin)) {
    for (const Element make : as_array(multiwoz::member(lists, "taxi_types"), origin))
      compilation.add(kTaxi, kCar, fmt::format("{} {}", as_text(colour, origin), as_text(make, origin)));
  }
  compilation.tables.cars = {first, compilation.values.size() - first};
  require(compilation.tables.cars.count > 0, "{} has no cars", origin);
}

/// ConvLab-2 has its own copy of the tables that it corrected. The taxi's is one row that passes everything.
void read_databases(Compilation& compilation, multiwoz::ArchiveFiles& archive) {
  int first = 0;
  for (int index = 0; index < kRealDomains; ++index) {
    const auto domain = static_cast<Domain>(index);
    const std::string name = domain_name(domain) + "_db.json";
    const bool own = domain == kAttraction || domain >= kTaxi;
    const std::string origin =
        own ? convlab_file(compilation.data_folder, "db/" + name).string() : archive.origin(name);
    const JsonDocument document(own ? read_unpacked_text(origin) : archive.take(name), origin);
    Stretch& rows = compilation.tables.schemas[domain].rows;
    rows = {first, 1};
    if (domain == kTaxi) {
      read_cars(compilation, document, origin);
    } else {
      rows.count = read_rows(compilation, domain, document, origin);
    }
    first += rows.count;
  }
}

/// Each line is `Domain-Intent-Slot-n`, where n counts the repeats of a triple on neighbouring lines.
std::vector<Action> read_acts(const Path& path, size_t count, uint8_t (&bits)[kDomains << 4][kSlots]) {
  std::memset(bits, kNoBit, sizeof(bits));
  const std::string text = read_unpacked_text(path);
  const auto lines = multiwoz::word_views(text);
  require(lines.size() == count, "{} has {} acts, and the policy has {}", path.string(), lines.size(), count);
  std::vector<Action> actions;
  for (const std::string_view line : lines) {
    const std::string_view triple = line.substr(0, line.rfind('-'));
    const size_t dash = triple.rfind('-');
    auto tuple = find_act(triple.substr(0, dash));
    require(tuple.has_value(), "{} has the unknown act {}", path.string(), line);
    const auto slot = find_slot(tuple->domain(), triple.substr(dash + 1));
    require(slot.has_value(), "{} has an unknown slot in {}", path.string(), line);
    tuple->slot = *slot;
    const bool repeats = !actions.empty() && actions.back().tuple == *tuple;
    if (!repeats) bits[tuple->act][*slot] = actions.size();
    actions.push_back({*tuple, repeats ? actions.back().rank + 1 : 0});
  }
  return actions;
}

}  // namespace

Value Compilation::add(Domain domain, Slot slot, const std::string& text) {
  const int id = values.add(text);
  require(id < kListedValues, "the databases and goals have more than {} distinct values", kListedValues);
  seen[domain][slot].insert(id);
  return id;
}

std::string text_of(const Vocabulary& values, Value value) {
  if (value < kListedValues) return value < values.size() ? values[value] : "";
  if (value < kFirstReference) return std::to_string(value - kFirstCount);
  if (value < kFirstPhone) return fmt::format("{:08}", value - kFirstReference);
  std::string digits;
  for (int place = 0; place < 11; ++place)
    digits.push_back(static_cast<char>('1' + RandomKey::from_seed(value).at(place).below(9)));
  return digits;
}

void compile_tables(const Path& data_folder, Tables& tables, Vocabulary& values) {
  Compilation compilation{data_folder, tables, values};
  add_fixed_values(values);
  set_schemas(tables);
  multiwoz::ArchiveFiles archive(
      multiwoz::fetched_file(data_folder, multiwoz21_files().front().path, "convlab2"));
  read_databases(compilation, archive);
  compile_goals(compilation, multiwoz::read_goals(archive));
  compile_meanings(compilation);
  read_acts(convlab_file(data_folder, "usr_da_voc.txt"), kUserActs, tables.user_bits);
  std::ranges::copy(read_acts(convlab_file(data_folder, "sys_da_voc.txt"), kActions, tables.action_bits),
                    tables.actions);
}

}  // namespace throng::multidomain
