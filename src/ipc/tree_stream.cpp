#include "ipc/tree_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "support/error.h"
#include "support/trees.h"

namespace hive {
namespace {

constexpr size_t max_entry_header_size = 16384;

template <typename Number>
Number number_in(const std::string& digits) {
  const auto value = whole_number<Number>(digits);
  if (!value) fail(Status::boundary_failed, "the files came damaged");
  return *value;
}

void send_entry(const Folder& folder, const std::string& name, const std::string& path, int depth, int fd) {
  const auto info = folder.status(name);
  if (!info) return;  // It was removed meanwhile.
  TreeEntry entry{.path = path, .mode = info->st_mode & 0777, .modified = info->st_mtime};
  if (S_ISLNK(info->st_mode)) {
    entry.kind = TreeEntry::Kind::symlink;
    entry.target = read_link_in(folder, name);
    write_all(fd, tree_entry_header(entry));
  } else if (S_ISREG(info->st_mode)) {
    const Fd file(::openat(folder.fd(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!file) fail(Status::usage, "cannot read {}: {}", path, errno_text());
    entry.size = info->st_size;
    write_all(fd, tree_entry_header(entry));
    Reader(file.get()).pass(entry.size, into(fd));
  } else if (const auto inner = folder.child(name)) {
    if (depth > max_tree_depth)
      fail(Status::usage, "folders are nested over {} deep; copy less", max_tree_depth);
    if (::faccessat(inner->fd(), ".", R_OK | X_OK, AT_EACCESS) < 0)
      fail(Status::usage, "cannot read {}: {}", path, errno_text());
    entry.kind = TreeEntry::Kind::folder;
    write_all(fd, tree_entry_header(entry));
    for (const auto& child : inner->entries())
      send_entry(*inner, child.name, path + "/" + child.name, depth + 1, fd);
  } else if (depth == 0) {
    fail(Status::usage, "{} is neither a file nor a folder", path);
  } else {
    say(text("left out {}, which is neither a file nor a folder", path));
  }
}

// A target may have `..` only at its start. After a name, which may itself be a link, `..` could lead
// anywhere.
bool leads_within_tree(const TreeEntry& link) {
  auto levels = std::ranges::count(link.path, '/') - 1;
  if (link.target.starts_with('/') || levels < 0) return false;
  for (const auto& name : split(link.target, '/')) {
    if (name == ".." && levels-- <= 0) return false;
    if (name != ".." && name != ".") levels = 0;
  }
  return true;
}

// Tells whether the operator's git would run this file, or take settings from it.
bool is_git_hook_or_config(const Path& path, TreeEntry::Kind kind) {
  const Strings names = split(lower(path.native()), '/');
  const auto git = std::ranges::find(names, ".git");
  if (git == names.end() || kind == TreeEntry::Kind::folder) return false;
  if (git + 1 == names.end() || kind == TreeEntry::Kind::symlink) return true;
  return git[1] != "refs" && git[1] != "logs" &&
         (std::find(git, names.end(), "hooks") != names.end() ||
          contains(Strings{"config", "config.worktree", "commondir"}, names.back()));
}

void place_entry(TreeStreamReader& tree, const TreeEntry& entry, const Folder& parent, const Path& name) {
  if (entry.kind == TreeEntry::Kind::symlink) {
    ::unlinkat(parent.fd(), name.c_str(), 0);
    check(::symlinkat(entry.target.c_str(), parent.fd(), name.c_str()), "create {}", entry.path);
    return;
  }
  const auto old = parent.status(name);
  if (old && !S_ISREG(old->st_mode) && !S_ISLNK(old->st_mode))
    fail(Status::usage, "{} is in the way, and is not a file; what came before it was copied", name);
  // The file is written under another name first, so that a broken transfer leaves the old file as it was.
  const std::string draft = ".hive-" + random_hex(6);
  const Fd file(
      check(::openat(parent.fd(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry.mode),
            "create {}", entry.path));
  try {
    tree.pass_content(entry, into(file.get()));
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {entry.modified, 0}}};
    if (old && S_ISREG(old->st_mode))
      ::fchmod(file.get(), (old->st_mode & 0666) | (entry.mode & 0111 & old->st_mode >> 2));
    ::futimens(file.get(), times.data());
    check(::renameat(parent.fd(), draft.c_str(), parent.fd(), name.c_str()), "create {}", entry.path);
  } catch (const Error&) {
    ::unlinkat(parent.fd(), draft.c_str(), 0);
    throw;
  }
}

}  // namespace

std::string tree_entry_header(const TreeEntry& entry) {
  const std::string fields = pack({{static_cast<char>(entry.kind)},
                                   entry.path,
                                   text("{}", entry.mode),
                                   text("{}", entry.modified),
                                   text("{}", entry.size),
                                   entry.target});
  return text("{}\n{}", fields.size(), fields);
}

bool stays_below(std::string_view path) {
  const Strings names = split(path, '/');
  return !names.empty() && join(names, "/") == path && !contains(names, "..") && !contains(names, ".") &&
         path.find('\0') == std::string_view::npos;
}

std::optional<TreeEntry> TreeStreamReader::next() {
  using Kind = TreeEntry::Kind;
  const auto size = number_in<size_t>(reader_.until('\n', 20));
  if (size == 0) return std::nullopt;
  const Strings fields = size <= max_entry_header_size ? unpack(reader_.take(size)) : Strings{};
  if (fields.size() != 6 || !contains(Strings{"f", "d", "l"}, fields[0]))
    fail(Status::boundary_failed, "the files came damaged");
  TreeEntry entry{static_cast<Kind>(fields[0][0]),     fields[1],
                  number_in<mode_t>(fields[2]) & 0777, number_in<std::int64_t>(fields[3]),
                  number_in<std::uint64_t>(fields[4]), fields[5]};
  const std::string_view path = entry.path;
  const bool can_be_top =
      path == "." ? entry.kind == Kind::folder : stays_below(path) && !mentions(path, "/");
  const bool fits = entries_ == 0 ? can_be_top && (top_.empty() || path == top_)
                                  : path.starts_with(top_ + "/") && stays_below(path.substr(top_.size() + 1));
  if (!fits || std::ranges::count(path, '/') > max_tree_depth)
    fail(Status::refused, "the path '{}' leaves its folder or is too deep", path);
  if (entries_ == 0) top_ = path;
  if (++entries_ > max_tree_entries)
    fail(Status::refused, "there are over {} files; take fewer at a time", max_tree_entries);
  if (entry.size > max_bytes_ - bytes_)
    fail(Status::refused, "the files hold over {} bytes; raise --max-size to allow more", max_bytes_);
  bytes_ += entry.size;
  return entry;
}

std::string tree_top_name(const Path& source) {
  const Path name = (source.has_filename() ? source : source.parent_path()).filename();
  return stays_below(name.native()) && source != "~" ? name.native() : ".";
}

void send_tree(const Path& source, int fd) {
  const auto real = real_path(source);
  if (!real) fail(Status::usage, "cannot read {}: {}", source, errno_text());
  send_entry(Folder::at(real->parent_path()), real->has_filename() ? real->filename().native() : ".",
             tree_top_name(source), 0, fd);
  write_all(fd, tree_stream_end);
}

void receive_tree(TreeStreamReader& tree, const Path& destination, Side side) {
  auto entry = tree.next();
  if (!entry) return;
  const size_t top_size = entry->path.size();
  std::error_code error;
  const bool goes_below = !destination.has_filename() || std::filesystem::is_directory(destination, error);
  const Path whole = std::filesystem::absolute(destination);
  const Path top = tidy(real_path(whole).value_or(whole) / (goes_below ? entry->path : "."));
  std::filesystem::create_directories(top.parent_path(), error);
  if (error) fail(Status::usage, "cannot create {}: {}", top.parent_path(), error.message());
  const Folder base = Folder::at(top.parent_path());
  for (; entry; entry = tree.next()) {
    const Path path = top.filename().native() + entry->path.substr(top_size);
    if (entry->kind == TreeEntry::Kind::folder) {
      const bool is_new = !base.child(path);
      const Folder made = base.make_child(path);
      if (is_new) ::chmod(fd_path(made.fd()).c_str(), (entry->mode & 0755) | 0700);
    } else if (entry->kind == TreeEntry::Kind::symlink && side == Side::host && !leads_within_tree(*entry)) {
      say(text("left out {}, a link to {}, which would lead elsewhere here", entry->path, entry->target));
    } else if (side == Side::host && is_git_hook_or_config(top.parent_path() / path, entry->kind)) {
      if (!entry->path.ends_with(".sample"))
        say(text("left out {}, which your git would run or obey", entry->path));
      if (entry->kind == TreeEntry::Kind::file) tree.pass_content(*entry, [](std::string_view) {});
    } else {
      place_entry(tree, *entry, base.make_child(path.parent_path()), path.filename());
    }
  }
}

}  // namespace hive
