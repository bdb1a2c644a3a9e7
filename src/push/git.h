#pragma once

#include "support/process.h"

namespace hive {

// A repository elsewhere, and how to log in there.
struct Remote {
  std::string url;    // With no credential in it.
  std::string login;  // USER:PASSWORD. Empty to leave that to the operator's git.

  // A local path becomes absolute.
  static Remote parse(const std::string& spelling);
  // The password, or a token that stands in the user's place.
  [[nodiscard]] Strings secrets() const;
};

// git in one of our own repositories, never under an agent's config or hooks.
class Git {
 public:
  // With none of the operator's config either.
  explicit Git(const Path& git_folder);
  // With the operator's config, for proxies, URL rewrites and credential helpers.
  Git(const Path& git_folder, const Remote& remote);
  // An empty bare repository, which may borrow another's objects.
  static Git create(const Path& folder, const std::optional<Path>& lender = {});

  [[nodiscard]] Command command(const Strings& words) const;
  [[nodiscard]] Captured ask(const Strings& words, std::string_view input = {}) const;
  // The output, trimmed. Throws "cannot WHAT: ...".
  std::string insist(std::string_view what, const Strings& words) const;
  [[nodiscard]] std::optional<std::string> commit_of(const std::string& name) const;

 private:
  Environment env_;
};

// git's reason, which is seldom its last line.
std::string git_complaint(const Captured& result);
bool is_object_id(std::string_view word);
// Throws unless git takes it for a branch's name.
const std::string& check_branch(const std::string& name);

}  // namespace hive
