#pragma once

#include "plan/machine.h"
#include "probes/cache.h"

namespace hive {

// The real machine.
class Host : public Machine {
 public:
  Host(Environment env, ProbeCache::Use use);

  Account account() override;
  std::optional<FileFacts> inspect(const Path& path) override;
  std::optional<Path> find_program(std::string_view name, const Environment& env) override;
  FlagSupport accepts(const Path& program, const Strings& args) override;
  Answer device(const Path& path) override;
  Answer user_namespaces() override;
  Answer contributor_marker() override;
  std::optional<Repository> repository(const Path& folder) override;
  std::string git_ignores() override;

 private:
  Environment env_;
  ProbeCache cache_;
  std::optional<Answer> user_namespaces_;
};

}  // namespace hive
