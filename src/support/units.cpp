#include "support/units.h"

#include <array>
#include <charconv>
#include <cmath>

#include "support/error.h"

namespace hive {
namespace {

struct Unit {
  std::string_view name;
  std::uint64_t factor;
};
constexpr std::array<Unit, 4> time_units{{{"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};
constexpr std::array<Unit, 5> size_units{
    {{"t", 1ULL << 40}, {"g", 1ULL << 30}, {"m", 1ULL << 20}, {"k", 1ULL << 10}, {"", 1}}};
constexpr double max_milliseconds = 3650.0 * 24 * 3'600'000;
constexpr double max_bytes = 1ULL << 60;

// Removes and returns the longest prefix that is made of `characters`.
std::string_view take(std::string_view& rest, std::string_view characters) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
  rest = trim(rest.substr(taken.size()));
  return taken;
}

// Removes and returns the number at the start. If there is none it returns NaN, which stays NaN through the
// callers' arithmetic until they check for it.
double take_number(std::string_view& rest) {
  const std::string_view digits = take(rest, "0123456789.");
  double value = NAN;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  return error == std::errc() && end == digits.end() ? value : NAN;
}

template <typename Units>
double factor_of(std::string_view name, const Units& units) {
  const auto found = std::ranges::find(units, name, &Unit::name);
  return found == units.end() ? NAN : static_cast<double>(found->factor);
}

template <typename Units>
std::string show(std::uint64_t amount, const Units& units) {
  const Unit& unit = *std::ranges::find_if(units, [&](const Unit& u) { return amount % u.factor == 0; });
  return text("{}{}", amount / unit.factor, unit.name);
}

}  // namespace

Duration parse_duration(std::string_view spelling) {
  const std::string lowered = lower(trim(spelling));
  const bool bare = lowered.find_first_of("hms") == std::string::npos;
  double total = 0;
  for (std::string_view rest = lowered; !rest.empty() && !std::isnan(total);) {
    const double number = take_number(rest);
    total += number * factor_of(bare && rest.empty() ? "s" : take(rest, "hms"), time_units);
  }
  if (std::isnan(total) || total < 1 || total > max_milliseconds) {
    fail(Status::usage, "'{}' is not a duration from 1ms to ten years; write 500ms, 30s, 45m or 2h",
         spelling);
  }
  return Duration(static_cast<Duration::rep>(total));
}

std::string show_duration(Duration duration) {
  return show(static_cast<std::uint64_t>(duration.count()), time_units);
}

std::uint64_t parse_size(std::string_view spelling) {
  const std::string lowered = lower(trim(spelling));
  std::string_view rest = lowered;
  const double number = take_number(rest);
  if (rest.ends_with('b')) rest.remove_suffix(1);
  if (rest.size() == 2 && rest.ends_with('i')) rest.remove_suffix(1);
  const double bytes = number * factor_of(rest, size_units);
  if (std::isnan(bytes) || bytes < 1 || bytes > max_bytes) {
    fail(Status::usage, "'{}' is not a size; write 512m, 4g or 4GiB", spelling);
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string show_size(std::uint64_t bytes) {
  return show(bytes, size_units);
}

double parse_positive(std::string_view spelling) {
  std::string_view rest = trim(spelling);
  const double number = take_number(rest);
  if (!rest.empty() || std::isnan(number) || number < 0.01 || number > 100'000) {
    fail(Status::usage, "'{}' is not a number from 0.01 to 100000; write 2 or 0.5", spelling);
  }
  return number;
}

std::uint64_t parse_whole(std::string_view spelling, std::uint64_t min, std::uint64_t max) {
  const auto value = whole_number<std::uint64_t>(spelling);
  if (!value || *value < min || *value > max)
    fail(Status::usage, "'{}' is not a whole number from {} to {}", spelling, min, max);
  return *value;
}

}  // namespace hive
