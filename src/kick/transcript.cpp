#include "kick/transcript.h"

#include <fcntl.h>

#include "push/secrets.h"
#include "support/error.h"

namespace hive {
namespace {

constexpr size_t last_lines_size = size_t{1} << 20;
// Output may hold only the start of a key. That must not hide all that follows.
constexpr int max_lines_between_key_lines = 10;

bool has_base64_run(std::string_view line) {
  constexpr size_t long_run = 32;
  size_t run = 0;
  return std::ranges::any_of(line, [&](unsigned char c) {
    run = std::isalnum(c) != 0 || c == '+' || c == '/' ? run + 1 : 0;
    return run == long_run;
  });
}

std::string without_colours(std::string_view lines) {
  std::string plain;
  for (size_t start = lines.find("\x1b["); start != std::string_view::npos; start = lines.find("\x1b[")) {
    const size_t end = std::min(lines.find_first_not_of("0123456789;:", start + 2), lines.size());
    const bool is_colour = lines.substr(end).starts_with('m');
    plain += lines.substr(0, is_colour ? start : end);
    lines.remove_prefix(is_colour ? end + 1 : end);
  }
  return plain.append(lines);
}

}  // namespace

SecretLineFilter::SecretLineFilter(const Strings& held) {
  // The output is judged line by line, so each line of a longer secret must count as a secret.
  for (const auto& secret : held)
    append(held_, mentions(secret, "\n") ? held_forms(split(secret, '\n')) : Strings{secret});
}

std::string SecretLineFilter::add(std::string_view more) {
  std::string safe;
  if (is_line_too_long_) {
    if (!mentions(more, "\n")) return safe;
    more.remove_prefix(more.find('\n') + 1);
    is_line_too_long_ = false;
  }
  const size_t finished = more.rfind('\n') + 1;
  if (finished > 0) safe = without_secrets(std::exchange(unfinished_line_, {}).append(more, 0, finished));
  unfinished_line_ += more.substr(finished);
  if (unfinished_line_.size() <= max_transcript_size) return safe;
  unfinished_line_.clear();
  is_line_too_long_ = true;
  return safe + "[a line of over 16 MiB was left out]\n";
}

std::string SecretLineFilter::finish() {
  return unfinished_line_.empty() ? "" : add("\n");
}

std::string SecretLineFilter::without_secrets(std::string_view lines) {
  // A colour can split a secret, or be all that parts it from the word before, so both forms are searched.
  const auto is_found_in = [&](std::string_view part) {
    return holds_secret(part, held_) ||
           (mentions(part, "\x1b[") && holds_secret(without_colours(part), held_));
  };
  if (key_lines_left_ == 0 && !is_found_in(lines)) return without_colours(lines);
  std::string safe;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n') + 1);
    lines.remove_prefix(line.size());
    const bool is_secret = key_lines_left_ > 0 || is_found_in(line);
    const std::string plain = without_colours(line);
    safe += is_secret ? "[a line that holds a secret was left out]\n" : plain;
    // Only the heading of a private key can be recognised, so all is left out until its last line.
    if (!is_secret) continue;
    const bool goes_on = mentions(plain, "-----BEGIN ") || (key_lines_left_ > 0 && has_base64_run(plain));
    key_lines_left_ = goes_on ? max_lines_between_key_lines : std::max(key_lines_left_ - 1, 0);
    if (mentions(plain, "-----END ")) key_lines_left_ = 0;
  }
  return safe;
}

Transcript::Transcript(const Path& live_copy, const Strings& held)
    : kept_(max_transcript_size),
      filter_(held),
      live_copy_(check(::open(live_copy.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), "create {}",
                       live_copy)) {}

void Transcript::add(std::string_view more) {
  kept_.sink()(more);
  if (live_copy_) copy(filter_.add(more));
}

std::string Transcript::finish() {
  copy(filter_.finish());
  write(last_lines_);
  live_copy_.reset();
  return kept_.show();
}

void Transcript::copy(std::string_view lines) {
  const bool had_room = copied_ <= max_transcript_size;
  copied_ += lines.size();
  if (copied_ <= max_transcript_size) return write(lines);
  if (had_room) write("[output truncated: of the rest, only the last lines follow, when the agent ends]\n");
  last_lines_ += lines;
  if (last_lines_.size() > 2 * last_lines_size)
    last_lines_.erase(0, last_lines_.find('\n', last_lines_.size() - last_lines_size) + 1);
}

void Transcript::write(std::string_view lines) {
  if (!live_copy_ || try_write_all(live_copy_.get(), lines)) return;
  say(text("the transcript cannot be followed, and would not survive if this kick were killed: {}",
           errno_text()));
  live_copy_.reset();
}

}  // namespace hive
