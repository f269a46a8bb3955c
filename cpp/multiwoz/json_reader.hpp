// Reading large JSON files. This header is heavy, so only sources include it.
#pragma once

#include <simdjson.h>

#include <string>

#include "core/error.hpp"

namespace throng::multiwoz {

using Element = simdjson::dom::element;

/// A parsed text, which must outlive its elements.
class JsonDocument {
 public:
  /// `origin` names the text in error messages.
  JsonDocument(std::string text, const std::string& origin);
  [[nodiscard]] Element root() const { return document_.root(); }

 private:
  simdjson::dom::document document_;
};

/// Each of these names `what` if the element is of another type.
simdjson::dom::object as_object(Element element, std::string_view what);
simdjson::dom::array as_array(Element element, std::string_view what);
std::string_view as_text(Element element, std::string_view what);
Element member(simdjson::dom::object object, std::string_view key);

/// Calls `read(id, value)` for each member of the root, and puts `origin` and the id before its errors.
template <class Read>
void for_each_dialogue(const JsonDocument& document, const std::string& origin, Read read) {
  for (const auto [key, value] : as_object(document.root(), origin)) {
    try {
      read(key, value);
    } catch (const Error& error) {
      fail("{}, dialogue {}: {}", origin, key, error.what());
    }
  }
}

}  // namespace throng::multiwoz
