#include "kick/prompt.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr size_t max_prompt_file_size = size_t{1} << 20;
// The kernel's limit is 128 KiB. The rest is room for a flag that is joined to the prompt.
constexpr size_t max_prompt_argument_size = (size_t{128} << 10) - 32;

// JSON's escapes are UTF-16 units, so its parser joins the pairs and refuses a broken one.
std::optional<std::string> from_utf16(std::string_view bytes, bool is_little_endian) {
  if (bytes.size() % 2 != 0) return std::nullopt;
  std::string escaped;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    escaped += text("\\u{:02x}{:02x}", static_cast<unsigned char>(bytes[is_little_endian ? at + 1 : at]),
                    static_cast<unsigned char>(bytes[is_little_endian ? at : at + 1]));
  }
  const Json decoded = parse_json('"' + escaped + '"');
  return decoded.is_string() ? std::optional(decoded.get<std::string>()) : std::nullopt;
}

std::optional<std::string> decode_prompt(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    return from_utf16(bytes.substr(2), bytes[0] == '\xff');
  std::string plain(bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
  // Bytes that are not UTF-8 do not survive the way through JSON.
  return parse_json(show_json(plain)) == plain ? std::optional(plain) : std::nullopt;
}

// The file may be a pipe, as the shell's <(...) gives.
std::string read_prompt_file(const std::string& name) {
  const std::string source = name == "-" ? "standard input" : name;
  const Fd file(name == "-" ? ::dup(STDIN_FILENO) : ::open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  struct stat info {};
  if (!file || ::fstat(file.get(), &info) < 0)
    fail(Status::usage, "cannot read the prompt from '{}': {}; correct --prompt-file", source, errno_text());
  if (S_ISDIR(info.st_mode)) fail(Status::usage, "{} is a folder; give --prompt-file a file", source);
  const std::string bytes = read_all(file.get(), max_prompt_file_size);
  if (bytes.size() > max_prompt_file_size)
    fail(Status::usage, "the prompt in {} is over the limit of 1 MiB; shorten it", source);
  const auto prompt = decode_prompt(bytes);
  if (!prompt || prompt->find('\0') != std::string::npos)
    fail(Status::usage, "the prompt in {} is not text in UTF-8 or UTF-16; save it as UTF-8", source);
  if (trim(*prompt).empty())
    fail(Status::usage, "the prompt in {} is empty; say there what the agent should do", source);
  return replace_all(*prompt, "\r\n", "\n");
}

}  // namespace

std::string read_kick_prompt(const Flags& flags) {
  const auto file = last_value(flags, "prompt-file");
  if (file && flags.contains("prompt")) fail(Status::usage, "give --prompt or --prompt-file, not both");
  if (file) return read_prompt_file(*file);
  std::string prompt = last_value(flags, "prompt").value_or("");
  if (trim(prompt).empty())
    fail(Status::usage, "say what the agent should do, with --prompt TEXT or --prompt-file FILE");
  return prompt;
}

void check_prompt_fits_argument(const std::string& prompt) {
  if (prompt.size() <= max_prompt_argument_size) return;
  fail(Status::usage,
       "the prompt has {} bytes, and a backend takes at most {}; shorten it, or put the details in a file of "
       "the repository",
       prompt.size(), max_prompt_argument_size);
}

}  // namespace hive
