#include "ipc/tree_stream.h"
#include "launcher/commands.h"
#include "sandbox/host/transfer.h"
#include "support/files.h"
#include "support/units.h"

namespace hive {
namespace {

std::uint64_t size_limit(const Arguments& arguments) {
  const auto given = arguments.value("max-size");
  return given ? parse_size(*given) : default_tree_size;
}

// Returns the path that follows `NAME:` or `:`, or nothing if the word is a path on the host.
std::optional<std::string> path_in_sandbox(const std::string& name, const std::string& word) {
  if (!word.starts_with(':') && !word.starts_with(name + ":")) return std::nullopt;
  const std::string path = word.substr(word.find(':') + 1);
  return path.empty() ? "." : path;
}

int copy_files(const Arguments& arguments) {
  Strings words = arguments.operands;
  // As with `docker cp`, the sandbox's name may be given only in front of a path.
  if (words.size() == 2) {
    const std::string& marked = words[mentions(words[1], ":") ? 1 : 0];
    if (mentions(marked, ":")) words.insert(words.begin(), marked.substr(0, marked.find(':')));
  }
  const auto from = words.size() == 3 ? path_in_sandbox(words[0], words[1]) : std::nullopt;
  const auto to = words.size() == 3 ? path_in_sandbox(words[0], words[2]) : std::nullopt;
  if (from.has_value() == to.has_value())
    fail(Status::usage,
         "put a colon before the path that is in the sandbox, as in `hive-launch sandbox cp NAME notes.txt "
         ":docs/`");
  if (from) stored_sandbox(words[0]);
  if (to && !real_path(words[1])) fail(Status::usage, "cannot read {}: {}", words[1], errno_text());
  const std::uint64_t limit = size_limit(arguments);
  Lease lease = Lease::acquire(words[0], arguments.flags);
  return from ? copy_out(lease, *from, words[2], limit) : copy_in(lease, words[1], to.value_or("."));
}

int export_folder(const Arguments& arguments) {
  const std::string name = stored_sandbox(arguments.operand(0, "a sandbox")).name;
  const bool has_folder = arguments.operands.size() == 3;
  const std::string& archive = arguments.operand(has_folder ? 2 : 1, "the ZIP file to write");
  const std::string folder = has_folder ? arguments.operands[1] : ".";
  const std::uint64_t limit = size_limit(arguments);
  Lease lease = Lease::acquire(name, arguments.flags);
  return export_zip(lease, path_in_sandbox(name, folder).value_or(folder), archive, limit);
}

int import_folder(const Arguments& arguments) {
  const std::string& name = arguments.operand(0, "a sandbox");
  const Fd archive = checked_zip(arguments.operand(1, "a ZIP file"), size_limit(arguments));
  const std::string folder = arguments.operands.size() == 3 ? arguments.operands[2] : ".";
  Lease lease = Lease::acquire(name, arguments.flags);
  return import_zip(lease, archive, path_in_sandbox(name, folder).value_or(folder), size_limit(arguments));
}

}  // namespace

std::vector<Subcommand> sandbox_file_commands() {
  std::vector<FlagSpec> flags{
      {"max-size", "SIZE", "the most that may come out or be unpacked (default: 1g)"}};
  append(flags, acquiring_flags());
  return {{"sandbox cp", "NAME FROM TO [OPTIONS]",
           "copy files in or out; a path in the sandbox starts with a colon", 3, false, flags, copy_files},
          {"sandbox export", "NAME [FOLDER] FILE.zip [OPTIONS]", "write one of its folders as a ZIP file", 3,
           false, flags, export_folder},
          {"sandbox import", "NAME FILE.zip [FOLDER] [OPTIONS]", "unpack a ZIP file in it", 3, false, flags,
           import_folder}};
}

}  // namespace hive
