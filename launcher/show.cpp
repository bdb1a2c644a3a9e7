#include "launcher/show.h"

#include <ctime>

#include "support/text.h"

namespace hive {

std::string words_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.is_null() ? "" : value.dump();
  Strings items;
  for (const Json& item : value) items.push_back(words_of(item));
  return join(items, " ");
}

std::string utc_time(const Json& seconds) {
  const std::time_t time = seconds.is_number() ? seconds.get<std::time_t>() : 0;
  std::tm parts{};
  std::array<char, 32> spelled{};
  return {spelled.data(),
          std::strftime(spelled.data(), spelled.size(), "%F %T UTC", ::gmtime_r(&time, &parts))};
}

std::string or_dash(const Json& value) {
  return words_of(value).empty() ? "-" : words_of(value);
}

}  // namespace hive
