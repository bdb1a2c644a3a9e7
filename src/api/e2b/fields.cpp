#include "api/e2b/fields.h"

#include <array>
#include <ctime>

namespace hive {

void refuse_other_fields(const Json& object, const Strings& known) {
  for (const auto& [name, value] : object.items()) {
    if (!contains(known, name) && !value.empty() && value != false)
      throw Rejection(400, text("hive-launch does not support '{}'; leave it out", name));
  }
}

const std::string& without_nul(const std::string& value) {
  if (value.find('\0') != std::string::npos)
    throw Rejection(400, "a path, an argument or a variable cannot hold a NUL character");
  return value;
}

Environment variables_at(const Json& object, const char* pointer) {
  auto variables = field_or<Environment>(object, pointer, {});
  for (const auto& [name, value] : variables) {
    if (without_nul(name).empty() || mentions(name, "="))
      throw Rejection(400, text("'{}' is not a variable's name", name));
    without_nul(value);
  }
  return variables;
}

std::string rfc3339(std::int64_t nanoseconds) {
  const std::int64_t milliseconds = std::max<std::int64_t>(nanoseconds, 0) / 1'000'000;
  const std::time_t seconds = milliseconds / 1000;
  std::tm parts{};
  std::array<char, 32> spelled{};
  std::ignore = std::strftime(spelled.data(), spelled.size(), "%FT%T", ::gmtime_r(&seconds, &parts));
  return text("{}.{:03}Z", spelled.data(), milliseconds % 1000);
}

}  // namespace hive
