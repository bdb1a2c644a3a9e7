#include "probes/programs.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <functional>

#include "support/files.h"

namespace hive {
namespace {

constexpr size_t head_size = 4096;
constexpr size_t max_table_entries = 256;

std::string bytes_at(const Fd& file, std::uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(0, ::pread(file.get(), bytes.data(), size, static_cast<off_t>(offset))));
  return bytes;
}

std::string name_at(const Fd& file, std::uint64_t offset) {
  const std::string bytes = bytes_at(file, offset, head_size);
  return bytes.substr(0, bytes.find('\0'));
}

template <typename Entry>
std::vector<Entry> table_at(const Fd& file, std::uint64_t offset, size_t count) {
  const std::string bytes = bytes_at(file, offset, std::min(count, max_table_entries) * sizeof(Entry));
  std::vector<Entry> entries(bytes.size() / sizeof(Entry));
  if (!entries.empty()) std::memcpy(entries.data(), bytes.data(), entries.size() * sizeof(Entry));
  return entries;
}

Fd open_program(const Path& path) {
  struct stat info {};
  return Fd(::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode)
                ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                : -1);
}

// Whoever wrote the program chose these names, so one must not lead to a file that is no library.
bool is_elf_file(const Path& path) {
  return path.is_absolute() && bytes_at(open_program(path), 0, SELFMAG) == ELFMAG;
}

Paths libraries_of(const Fd& file, const Path& program) {
  const auto header = table_at<Elf64_Ehdr>(file, 0, 1);
  if (header.empty() || header[0].e_ident[EI_CLASS] != ELFCLASS64) return {};
  const auto segments = table_at<Elf64_Phdr>(file, header[0].e_phoff, header[0].e_phnum);
  Paths libraries;
  std::multimap<std::int64_t, std::uint64_t> dynamic;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_INTERP) libraries.emplace_back(name_at(file, segment.p_offset));
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const Elf64_Dyn& entry :
         table_at<Elf64_Dyn>(file, segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn)))
      dynamic.emplace(entry.d_tag, entry.d_un.d_val);
  }
  const auto names = dynamic.find(DT_STRTAB);
  const auto search = dynamic.find(dynamic.contains(DT_RUNPATH) ? DT_RUNPATH : DT_RPATH);
  const auto holds_names = [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && names->second - segment.p_vaddr < segment.p_filesz;
  };
  const auto segment = names == dynamic.end() || search == dynamic.end()
                           ? segments.end()
                           : std::ranges::find_if(segments, holds_names);
  if (segment != segments.end()) {
    const std::uint64_t start = names->second - segment->p_vaddr + segment->p_offset;
    const std::string origin = program.parent_path();
    const Strings folders =
        split(replace_all(replace_all(name_at(file, start + search->second), "${ORIGIN}", origin), "$ORIGIN",
                          origin),
              ':');
    for (auto [needed, end] = dynamic.equal_range(DT_NEEDED); needed != end; ++needed) {
      const std::string name = name_at(file, start + needed->second);
      const auto found =
          std::ranges::find_if(folders, [&](const Path& folder) { return is_elf_file(folder / name); });
      if (found != folders.end()) libraries.push_back(Path(*found) / name);
    }
  }
  std::erase_if(libraries, std::not_fn(is_elf_file));
  return libraries;
}

// A wrapper ends with `exec`. The programs that it only calls on the way, as for a token, do not count.
Paths programs_of(std::string_view script, const Path& program, const Path& home) {
  Paths programs;
  for (const auto& line : split(script, '\n')) {
    if (!line.starts_with("#!") && !trim(line).starts_with("exec ")) continue;
    std::string words =
        replace_all(replace_all(line.substr(line.starts_with("#!") ? 2 : 0), "\"", ""), "'", "");
    words = replace_all(replace_all(words, "$basedir", program.parent_path().native()), "$(dirname $0)",
                        program.parent_path().native());
    words = replace_all(replace_all(replace_all(words, "${HOME}", "$HOME"), " ~/", " $HOME/"), "$HOME",
                        home.native());
    for (const auto& word : split(words, ' ')) {
      if (mentions(word, "$(") || mentions(word, "`")) break;
      if (word.starts_with('/')) programs.emplace_back(word);
    }
  }
  return programs;
}

}  // namespace

ProgramNeeds probe_program_needs(const Path& program, const Path& home) {
  const Fd file = open_program(program);
  const std::string head = bytes_at(file, 0, head_size);
  if (head.starts_with("#!")) return {.programs = programs_of(head, program, home)};
  return {.libraries = head.starts_with(ELFMAG) ? libraries_of(file, program) : Paths{}};
}

}  // namespace hive
