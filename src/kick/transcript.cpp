#include "kick/transcript.h"

#include <fcntl.h>

#include "push/secrets.h"
#include "support/error.h"

namespace hive {
namespace {

constexpr size_t max_transcript_size = size_t{16} << 20;

}  // namespace

Transcript::Transcript(const Path& live_copy, const Strings& held)
    : kept_(max_transcript_size),
      live_copy_(check(::open(live_copy.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), "create {}",
                       live_copy)) {
  // The output is judged line by line, so each line of a longer secret must count as a secret.
  for (const auto& secret : held)
    append(held_, mentions(secret, "\n") ? held_forms(split(secret, '\n')) : Strings{secret});
}

void Transcript::add(std::string_view more) {
  kept_.sink()(more);
  if (!live_copy_) return;
  copied_ += more.size();
  try {
    if (copied_ > max_transcript_size) {
      write_all(live_copy_.get(), "[output truncated: the rest was not copied here]\n");
      return live_copy_.reset();
    }
    // An unfinished line is held back, because it may end in the first half of a secret.
    const size_t finished = more.rfind('\n') + 1;
    if (finished > 0)
      write_all(live_copy_.get(),
                without_secrets(std::exchange(unfinished_line_, {}).append(more, 0, finished)));
    unfinished_line_ += more.substr(finished);
  } catch (const Error& error) {
    say(text("the transcript would not survive if this kick were killed: {}", error.what()));
    live_copy_.reset();
  }
}

std::string Transcript::without_secrets(std::string_view lines) {
  if (!is_in_private_key_ && !holds_secret(lines, held_)) return std::string(lines);
  std::string safe;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n') + 1);
    lines.remove_prefix(line.size());
    const bool is_secret = is_in_private_key_ || holds_secret(line, held_);
    safe += is_secret ? "[a line that holds a secret was left out]\n" : line;
    // Only the heading of a private key can be recognised, so all is left out until its last line.
    is_in_private_key_ =
        is_secret && (is_in_private_key_ || mentions(line, "-----BEGIN ")) && !mentions(line, "-----END ");
  }
  return safe;
}

}  // namespace hive
