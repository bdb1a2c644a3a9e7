#pragma once

#include "policy/git_settings.h"
#include "support/process.h"

namespace hive {

// A remote repository, and the login for it.
struct Remote {
  std::string url;    // It holds no credential.
  std::string login;  // This is USER:PASSWORD. If it is empty, the operator's git finds the login.
  // If set, these take the place of the operator's global config.
  std::optional<GitSettings> settings;

  // A local path becomes absolute.
  static Remote parse(const std::string& spelling);
  // Returns the password, or a token that stands in place of the user name.
  [[nodiscard]] Strings secrets() const;
};

// Runs git in one of our own repositories, and so never with an agent's config or hooks.
class Git {
 public:
  // This git does not read the operator's config either.
  explicit Git(const Path& git_folder);
  // This git reads the operator's config, for the sake of proxies, URL rewrites and credential helpers.
  Git(const Path& git_folder, const Remote& remote);
  // Creates a bare repository if there is none. It can read the objects of the repository `alternate`.
  static Git create(const Path& folder, const std::optional<Path>& alternate = {});

  [[nodiscard]] Command command(const Strings& words) const;
  [[nodiscard]] Captured try_run(const Strings& words, std::string_view input = {}) const;
  // Returns the trimmed output. If git fails, this throws "cannot WHAT: ...".
  std::string run(std::string_view what, const Strings& words) const;
  [[nodiscard]] std::optional<std::string> commit_of(const std::string& name) const;

 private:
  Environment env_;
};

// Returns the reason for which git failed, which is seldom the last line that it printed.
std::string git_complaint(const Captured& result);
bool is_object_id(std::string_view word);
// Throws unless git accepts this as the name of a branch.
const std::string& check_branch(const std::string& name);

}  // namespace hive
