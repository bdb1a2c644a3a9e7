#include "api/hive/messages.h"

#include "api/errors.h"
#include "api/said.h"
#include "support/error.h"

namespace hive::v1 {

Strings messages_so_far() {
  constexpr std::string_view ours = "hive-launch: ";
  Strings lines = split(said_so_far(), '\n');
  for (auto& line : lines) {
    if (line.starts_with(ours)) line.erase(0, ours.size());
  }
  return lines;
}

void reply_done(Exchange& exchange) {
  exchange.reply(200, {{"messages", messages_so_far()}});
}

void with_output_in_error(const std::function<void()>& work) {
  constexpr std::ptrdiff_t max_lines = 20;
  try {
    work();
  } catch (const Error&) {
    const Rejection rejection = current_rejection();
    Strings lines = messages_so_far();
    std::erase(lines, rejection.what());
    lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), max_lines));
    lines.emplace(lines.begin(), rejection.what());
    throw Rejection(rejection.http_status(), join(lines, "\n"));
  }
}

}  // namespace hive::v1
