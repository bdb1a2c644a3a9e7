#include "support/json.h"

#include <map>
#include <utility>
#include <vector>

namespace hive {
namespace {

// Builds a value from the parser's events. The library's own builders take quadratic time: the one that can
// limit the depth searches an array after each object in it, and both search an object for each new key.
class JsonBuilder final : public nlohmann::json_sax<Json> {
 public:
  JsonBuilder() : open_(1) {}
  Json take() { return std::move(open_.front().values.front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*digits*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return open(); }
  bool start_object(size_t /*size*/) override { return open(); }

  bool key(string_t& name) override {
    Container& object = open_.back();
    object.next = object.positions.try_emplace(std::move(name), object.values.size()).first->second;
    return true;
  }

  bool end_array() override { return add(std::move(close().values)); }

  bool end_object() override {
    Container object = close();
    std::vector<const std::string*> names(object.values.size());
    for (const auto& [name, position] : object.positions) names[position] = &name;
    // An object is a vector of pairs. The names are known to differ, so they are appended without a search.
    Json::object_t members;
    members.reserve(names.size());
    for (size_t i = 0; i < names.size(); ++i) members.emplace_back(*names[i], std::move(object.values[i]));
    return add(std::move(members));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  // An array or an object whose end has not been read yet.
  struct Container {
    Json::array_t values;
    // This is a tree and not a hash table, because the input could choose keys that collide.
    std::map<std::string, size_t> positions;
    size_t next = 0;  // The next value goes here, which is before the end only after a repeated key.
  };

  bool add(Json value) {
    Container& parent = open_.back();
    if (parent.next == parent.values.size()) parent.values.emplace_back();
    parent.values[parent.next++] = std::move(value);
    return true;
  }

  bool open() {
    open_.emplace_back();
    return open_.size() - 1 <= max_json_depth;
  }

  Container close() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  std::vector<Container> open_;  // The first entry only receives the whole result.
};

}  // namespace

std::string show_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view content) {
  JsonBuilder builder;
  if (!Json::sax_parse(content, &builder)) return Json::value_t::discarded;
  return builder.take();
}

Json field_of(const Json& object, const char* pointer) {
  const Json::json_pointer place(pointer);
  return object.contains(place) ? object.at(place) : Json();
}

std::string text_at(const Json& object, const char* pointer) {
  const Json value = field_of(object, pointer);
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace hive
