#include <unistd.h>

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
  const bool is_stream = words[from ? 2 : 1] == "-";
  if (to && is_stream && (*to == "." || to->ends_with('/')))
    fail(Status::usage,
         "standard input has no name; give one, as in `hive-launch sandbox cp NAME - :notes.txt`");
  if (to && !is_stream && !real_path(words[1]))
    fail(Status::usage, "cannot read {}: {}", words[1], errno_text());
  const std::uint64_t limit = size_limit(arguments);
  Lease lease = Lease::acquire(words[0], arguments.flags);
  if (is_stream) return from ? copy_to_output(lease, *from, limit) : copy_from_input(lease, to.value_or("."));
  return from ? copy_out(lease, *from, words[2], limit) : copy_in(lease, words[1], to.value_or("."));
}

int export_folder(const Arguments& arguments) {
  const std::string name = stored_sandbox(arguments.operand(0, "a sandbox")).name;
  const bool has_folder = arguments.operands.size() == 3;
  const std::string& archive = arguments.operand(has_folder ? 2 : 1, "the ZIP file to write");
  const std::string folder = has_folder ? arguments.operands[1] : ".";
  const std::uint64_t limit = size_limit(arguments);
  if (archive == "-" && ::isatty(STDOUT_FILENO) != 0)
    fail(Status::usage, "a ZIP file cannot be shown on a terminal; redirect the output, or name a file");
  Lease lease = Lease::acquire(name, arguments.flags);
  const std::string inside = path_in_sandbox(name, folder).value_or(folder);
  return archive == "-" ? export_zip_to_output(lease, inside, limit)
                        : export_zip(lease, inside, archive, limit);
}

int import_folder(const Arguments& arguments) {
  const std::string& name = arguments.operand(0, "a sandbox");
  const std::string& source = arguments.operand(1, "a ZIP file");
  if (source == "-" && ::isatty(STDIN_FILENO) != 0)
    fail(Status::usage, "a ZIP file cannot be typed on a terminal; redirect the input, or name a file");
  const Fd archive = source == "-" ? checked_zip_from_input(size_limit(arguments))
                                   : checked_zip(source, size_limit(arguments));
  const std::string folder = arguments.operands.size() == 3 ? arguments.operands[2] : ".";
  Lease lease = Lease::acquire(name, arguments.flags);
  return import_zip(lease, archive, path_in_sandbox(name, folder).value_or(folder), size_limit(arguments));
}

}  // namespace

std::vector<Subcommand> sandbox_file_commands() {
  std::vector<FlagSpec> flags{
      {"max-size", "SIZE", "the most that may come out or be unpacked (default: 1g)"}};
  append(flags, acquiring_flags());
  return {
      {"sandbox cp", "NAME FROM TO [OPTIONS]",
       "copy files in or out; a path in the sandbox starts with a colon, and - is standard input or output",
       3, false, flags, copy_files},
      {"sandbox export", "NAME [FOLDER] FILE.zip [OPTIONS]", "write one of its folders as a ZIP file", 3,
       false, flags, export_folder},
      {"sandbox import", "NAME FILE.zip [FOLDER] [OPTIONS]", "unpack a ZIP file in it", 3, false, flags,
       import_folder}};
}

}  // namespace hive
