#include "multiwoz/json_reader.hpp"

#include <nlohmann/json.hpp>

#include "data/json.hpp"

namespace throng::multiwoz {
namespace {

template <class Value>
Value as(Element element, std::string_view what, const char* type) {
  Value value;
  if (element.get(value) != simdjson::SUCCESS) {
    fail("{} must be {}, not {:.40}", what, type, simdjson::minify(element));
  }
  return value;
}

}  // namespace

JsonDocument::JsonDocument(std::string text, const std::string& origin) {
  const size_t size = text.size();
  text.append(simdjson::SIMDJSON_PADDING, ' ');
  simdjson::dom::parser parser;
  const auto status = parser.parse_into_document(document_, text.data(), size, false).error();
  if (status == simdjson::SUCCESS) return;
  // simdjson does not tell where the fault is; this parser's error has the line and column.
  parse_json(std::string_view(text).substr(0, size), origin);
  fail("cannot read {}: {}", origin, simdjson::error_message(status));
}

simdjson::dom::object as_object(Element element, std::string_view what) {
  return as<simdjson::dom::object>(element, what, "an object");
}

simdjson::dom::array as_array(Element element, std::string_view what) {
  return as<simdjson::dom::array>(element, what, "a list");
}

std::string_view as_text(Element element, std::string_view what) {
  return as<std::string_view>(element, what, "text");
}

Element member(simdjson::dom::object object, std::string_view key) {
  Element value;
  require(object[key].get(value) == simdjson::SUCCESS, "\"{}\" is missing", key);
  return value;
}

}  // namespace throng::multiwoz
