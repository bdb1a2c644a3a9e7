// A message is made of pieces in the form LENGTH:BYTES, so that any bytes pass unchanged. A list is a series
// of pieces, a map alternates keys and values, and a struct is a map from the names of its fields.

#include "plan/serialize.h"

#include "plan/fields.h"
#include "plan/redact.h"

namespace hive {
namespace {

constexpr size_t max_message_size = size_t{64} << 20;

template <typename... Args>
[[noreturn]] void reject_message(Format<Args...> problem, const Args&... args) {
  fail(Status::boundary_failed,
       "a message between the launcher's processes {}; install all of its programs from one build, and start "
       "again",
       text(problem, args...));
}

void add_piece(std::string& message, std::string_view piece) {
  message.append(std::to_string(piece.size())).append(1, ':').append(piece);
}

// Unlike unpack(), this refuses a piece that is cut short. A plan without its last mounts would hide less.
std::vector<std::string_view> pieces_of(std::string_view message) {
  std::vector<std::string_view> pieces;
  while (!message.empty()) {
    const size_t colon = message.find(':');
    const auto size = whole_number<size_t>(message.substr(0, colon));
    if (colon == std::string_view::npos || !size || *size > message.size() - colon - 1)
      reject_message("is cut short or damaged");
    pieces.push_back(message.substr(colon + 1, *size));
    message.remove_prefix(colon + 1 + *size);
  }
  return pieces;
}

std::vector<std::string_view> pairs_of(std::string_view message) {
  auto pieces = pieces_of(message);
  if (pieces.size() % 2 != 0) reject_message("has a name without a value");
  return pieces;
}

template <typename Value>
std::string encode(const Value& value) {
  std::string message;
  if constexpr (is_text<Value>) {
    message = value;
  } else if constexpr (std::is_same_v<Value, HostRule>) {
    message = value.spelling;
  } else if constexpr (std::is_same_v<Value, Duration>) {
    message = encode(value.count());
  } else if constexpr (std::is_enum_v<Value>) {
    message = names_of(value).name(value);
  } else if constexpr (std::is_integral_v<Value>) {
    message = std::to_string(value);
  } else if constexpr (is_instance<Value, std::optional>) {
    if (value) add_piece(message, encode(*value));
  } else if constexpr (is_instance<Value, std::pair>) {
    add_piece(message, encode(value.first));
    add_piece(message, encode(value.second));
  } else if constexpr (is_instance<Value, std::map>) {
    for (const auto& entry : value) message += encode(entry);
  } else if constexpr (is_instance<Value, std::vector>) {
    for (const auto& item : value) add_piece(message, encode(item));
  } else {
    Fields<Value>::each(value, [&](std::string_view name, const auto& field) {
      add_piece(message, name);
      add_piece(message, encode(field));
    });
  }
  return message;
}

template <typename Value>
Value decode(std::string_view message);

// Removes the named field from `pairs`, and returns its value.
std::string_view take_field(std::vector<std::string_view>& pairs, std::string_view name) {
  for (auto pair = pairs.begin(); pair != pairs.end(); pair += 2) {
    if (*pair != name) continue;
    const std::string_view value = pair[1];
    pairs.erase(pair, pair + 2);
    return value;
  }
  reject_message("lacks the field '{}'", name);
}

template <typename Struct>
Struct decode_struct(std::string_view message) {
  auto pairs = pairs_of(message);
  Struct value;
  Fields<Struct>::each(value, [&](std::string_view name, auto& field) {
    field = decode<std::remove_reference_t<decltype(field)>>(take_field(pairs, name));
  });
  if (!pairs.empty()) reject_message("has the unknown or repeated field '{}'", printable(pairs[0]));
  return value;
}

template <typename Number>
Number decode_number(std::string_view message) {
  if constexpr (std::is_same_v<Number, bool>) {
    if (message == "0" || message == "1") return message == "1";
  } else if (const auto number = whole_number<Number>(message)) {
    return *number;
  }
  reject_message("has a number that is out of range");
}

template <typename Map>
Map decode_map(std::string_view message) {
  const auto pairs = pairs_of(message);
  Map map;
  for (size_t i = 0; i < pairs.size(); i += 2)
    map.emplace(decode<typename Map::key_type>(pairs[i]), decode<typename Map::mapped_type>(pairs[i + 1]));
  return map;
}

template <typename Value>
Value decode(std::string_view message) {
  if constexpr (is_text<Value>) {
    return Value(message);
  } else if constexpr (std::is_same_v<Value, HostRule>) {
    return HostRule::parse(message);
  } else if constexpr (std::is_same_v<Value, Duration>) {
    return Duration(decode_number<Duration::rep>(message));
  } else if constexpr (std::is_enum_v<Value>) {
    return names_of(Value{}).parse(message);
  } else if constexpr (std::is_integral_v<Value>) {
    return decode_number<Value>(message);
  } else if constexpr (is_instance<Value, std::optional>) {
    const auto pieces = pieces_of(message);
    if (pieces.size() > 1) reject_message("has several values in place of one");
    return pieces.empty() ? Value() : Value(decode<typename Value::value_type>(pieces[0]));
  } else if constexpr (is_instance<Value, std::pair>) {
    const auto pieces = pieces_of(message);
    if (pieces.size() != 2) reject_message("has a damaged pair");
    return {decode<typename Value::first_type>(pieces[0]), decode<typename Value::second_type>(pieces[1])};
  } else if constexpr (is_instance<Value, std::map>) {
    return decode_map<Value>(message);
  } else if constexpr (is_instance<Value, std::vector>) {
    const auto pieces = pieces_of(message);
    Value items;
    items.reserve(pieces.size());
    for (const std::string_view piece : pieces) items.push_back(decode<typename Value::value_type>(piece));
    return items;
  } else {
    return decode_struct<Value>(message);
  }
}

}  // namespace

std::string serialize_plan(const Plan& plan) {
  return encode(plan);
}

Plan parse_plan(std::string_view message) {
  return decode<Plan>(message);
}

std::string serialize_proxy_spec(const ProxySpec& spec) {
  return encode(spec);
}

ProxySpec parse_proxy_spec(std::string_view message) {
  return decode<ProxySpec>(message);
}

Fd serialize_for_init(const Plan& plan) {
  return memory_file(serialize_plan(plan_for_init(plan)));
}

Plan parse_plan_for_init(const Fd& file) {
  const std::string message = read_all(file.get(), max_message_size);
  if (message.size() > max_message_size)
    fail(Status::boundary_failed, "the plan is over {} MiB", max_message_size >> 20);
  return parse_plan(message);
}

}  // namespace hive
