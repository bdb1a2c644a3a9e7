#include "probes/file_state.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "support/error.h"

namespace hive {
namespace {

constexpr int hook_depth = 4;
// The agent must not be able to exhaust our memory with a folder of large files.
constexpr size_t max_state_size = size_t{8} << 20;
constexpr size_t cost_of_an_entry = 4096;

FileState read_state_to_depth(const Folder& folder, const std::string& name, int levels_left,
                              size_t& budget) {
  const auto info = folder.status(name);
  if (!info) return {};
  FileState item{.mode = info->st_mode};
  std::optional<std::string> content;
  if (S_ISREG(info->st_mode)) {
    if (static_cast<size_t>(info->st_size) <= std::min(max_file_size, budget)) content = folder.read(name);
  } else if (S_ISLNK(info->st_mode)) {
    std::array<char, PATH_MAX> target;
    const ssize_t size = ::readlinkat(folder.fd(), name.c_str(), target.data(), target.size());
    if (size >= 0) content.emplace(target.data(), size);
  } else if (const auto inner = folder.child(name);
             inner && levels_left > 0 && (info->st_mode & S_IRUSR) != 0) {
    content = "";
    for (const auto& entry : inner->entries()) {
      if (entry.name.ends_with(".sample")) continue;
      if (budget == 0) content.reset();
      if (budget > 0)
        item.children[entry.name] = read_state_to_depth(*inner, entry.name, levels_left - 1, budget);
    }
  }
  budget -= std::min(budget, content.value_or("").size() + cost_of_an_entry);
  item.restorable = content.has_value();
  item.content =
      content.value_or(text("{}:{}.{}", info->st_ino, info->st_ctim.tv_sec, info->st_ctim.tv_nsec));
  return item;
}

}  // namespace

FileState read_file_state(const Folder& folder, const std::string& name) {
  size_t budget = max_state_size;
  return read_state_to_depth(folder, name, hook_depth, budget);
}

void restore_file_state(const Folder& folder, const std::string& name, const FileState& item) {
  if (!item || !item.restorable) return;
  if (S_ISREG(item.mode)) {
    folder.replace(name, item.content, item.mode & 0777);
  } else if (S_ISLNK(item.mode)) {
    check(::symlinkat(item.content.c_str(), folder.fd(), name.c_str()), "restore {}", name);
  } else {
    const Folder inner = folder.make_child(name);
    for (const auto& [child_name, child] : item.children) restore_file_state(inner, child_name, child);
  }
}

std::string pack_file_state(const FileState& item) {
  Strings parts{text("{}", item.mode), item.content, item.restorable ? "1" : ""};
  for (const auto& [name, child] : item.children) append(parts, Strings{name, pack_file_state(child)});
  return pack(parts);
}

FileState unpack_file_state(std::string_view packed) {
  const Strings parts = unpack(packed);
  if (parts.size() < 3) return {};
  FileState item{whole_number<mode_t>(parts[0]).value_or(0), parts[1], !parts[2].empty()};
  for (size_t index = 3; index + 1 < parts.size(); index += 2)
    item.children[parts[index]] = unpack_file_state(parts[index + 1]);
  return item;
}

}  // namespace hive
