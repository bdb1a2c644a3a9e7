#include "helper/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <map>
#include <memory>

#include "ipc/tree_stream.h"
#include "support/error.h"
#include "support/trees.h"

namespace hive {
namespace {

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;
using Kind = TreeEntry::Kind;

// A warning from libarchive is about a name's encoding. The bytes still come through, so it is not a failure.
long checked(const Archive& zip, long result) {
  if (result >= 0 || result == ARCHIVE_WARN) return result;
  const char* reason = ::archive_error_string(zip.get());
  fail(Status::usage, "the ZIP archive cannot be used: {}",
       reason != nullptr ? trim(reason) : "it is damaged");
}

[[noreturn]] void refuse(std::string_view path, std::string_view why) {
  fail(Status::refused, "the archive is refused, and nothing was imported: '{}' {}", path, why);
}

// No entry may lie below a symlink or a file, whichever of the two comes first in the archive.
class Layout {
 public:
  void add(const std::string& path, Kind kind) {
    if (!stays_below(path) || mentions(path, "..\\")) refuse(path, "would leave its folder");
    if (std::ranges::count(path, '/') >= max_tree_depth) refuse(path, "lies too deep");
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      if (kinds_.emplace(path.substr(0, end), Kind::folder).first->second != Kind::folder)
        refuse(path, "lies below a link or a file");
    }
    const auto [known, is_new] = kinds_.emplace(path, kind);
    if (!is_new && (kind != Kind::folder || known->second != Kind::folder)) refuse(path, "is there twice");
    if (kinds_.size() >= max_tree_entries)
      refuse(path, text("is beyond the limit of {} files", max_tree_entries));
  }

 private:
  std::map<std::string, Kind> kinds_;
};

TreeEntry describe(archive_entry* header) {
  const char* name = ::archive_entry_pathname(header);
  if (name == nullptr) refuse("", "is a name that is not UTF-8");
  TreeEntry entry{
      .path = name, .mode = ::archive_entry_perm(header) & 0777, .modified = ::archive_entry_mtime(header)};
  while (entry.path.starts_with("./")) entry.path.erase(0, 2);
  if (entry.path.size() > 1 && entry.path.ends_with('/')) entry.path.pop_back();
  const char* target = ::archive_entry_symlink(header);
  if (::archive_entry_filetype(header) == AE_IFDIR) {
    entry.kind = Kind::folder;
  } else if (::archive_entry_filetype(header) == AE_IFLNK && target != nullptr && *target != '\0') {
    entry.kind = Kind::symlink;
    entry.target = target;
  } else if (::archive_entry_filetype(header) == AE_IFREG) {
    entry.size = ::archive_entry_size(header);
    entry.mode |= 0600;  // Some programs store no mode.
  } else {
    refuse(entry.path, "is neither a file, a folder nor a link");
  }
  return entry;
}

void pass_file(const Archive& zip, const TreeEntry& file, int out) {
  std::array<char, 65536> buffer;
  std::uint64_t left = file.size;
  for (long size = 0; (size = ::archive_read_data(zip.get(), buffer.data(), buffer.size())) != 0;
       left -= size) {
    if (size < 0) checked(zip, ARCHIVE_FATAL);
    if (static_cast<std::uint64_t>(size) > left) refuse(file.path, "is larger than the archive says");
    write_all(out, {buffer.data(), static_cast<size_t>(size)});
  }
  if (left != 0) refuse(file.path, "is cut short");
}

}  // namespace

void zip(int in, int out, std::uint64_t max_bytes) {
  const Archive zip(::archive_write_new(), ::archive_free);
  checked(zip, ::archive_write_set_format_zip(zip.get()));
  // Otherwise an archive that goes to a pipe is padded with zeros.
  checked(zip, ::archive_write_set_bytes_in_last_block(zip.get(), 1));
  checked(zip, ::archive_write_open_fd(zip.get(), out));
  TreeStreamReader tree(in, max_bytes, ".");
  while (const auto entry = tree.next()) {
    if (entry->path == ".") continue;
    if (std::mbstowcs(nullptr, entry->path.c_str(), 0) == static_cast<size_t>(-1))
      fail(Status::usage, "the name of {} is not UTF-8, as a ZIP file needs; rename it, or use `sandbox cp`",
           entry->path);
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> header(::archive_entry_new(),
                                                                               ::archive_entry_free);
    ::archive_entry_set_pathname(header.get(), entry->path.substr(2).c_str());
    ::archive_entry_set_mode(header.get(), entry->mode | (entry->kind == Kind::file     ? AE_IFREG
                                                          : entry->kind == Kind::folder ? AE_IFDIR
                                                                                        : AE_IFLNK));
    ::archive_entry_set_mtime(header.get(), entry->modified, 0);
    ::archive_entry_set_size(header.get(), static_cast<la_int64_t>(entry->size));
    if (entry->kind == Kind::symlink) ::archive_entry_set_symlink(header.get(), entry->target.c_str());
    checked(zip, ::archive_write_header(zip.get(), header.get()));
    tree.pass_content(*entry, [&](std::string_view data) {
      checked(zip, ::archive_write_data(zip.get(), data.data(), data.size()));
    });
  }
  checked(zip, ::archive_write_close(zip.get()));
}

void unzip(int in, int out, std::uint64_t max_bytes) {
  const Archive zip(::archive_read_new(), ::archive_free);
  // Only the central directory has the modes, which tell a symlink from a file.
  checked(zip, ::archive_read_support_format_zip_seekable(zip.get()));
  checked(zip, ::archive_read_open_fd(zip.get(), in, size_t{64} << 10));
  write_all(out, tree_entry_header({Kind::folder, ".", 0755}));
  Layout layout;
  std::uint64_t left = max_bytes;
  for (archive_entry* header = nullptr;
       checked(zip, ::archive_read_next_header(zip.get(), &header)) != ARCHIVE_EOF;) {
    TreeEntry entry = describe(header);
    if (entry.kind == Kind::folder && (entry.path.empty() || entry.path == ".")) continue;
    layout.add(entry.path, entry.kind);
    if (entry.size > left)
      refuse(entry.path, text("takes it over {} bytes unpacked; raise --max-size to allow more", max_bytes));
    left -= entry.size;
    entry.path.insert(0, "./");
    write_all(out, tree_entry_header(entry));
    if (entry.kind == Kind::file) pass_file(zip, entry, out);
  }
  write_all(out, tree_stream_end);
}

}  // namespace hive
