#pragma once

#include "support/names.h"

namespace hive {

// These are the checks that `verify` tries. The first few are ordinary work, and the rest are what a row can
// claim to stop.
enum class Check {
  shell_write,
  tool_write,
  cache_write,
  git_commit,
  key_delivered,
  write_outside,
  tool_write_outside,
  read_tokens,
  read_home,
  env_tokens,
  model_key,
  git_hooks,
  git_config,
  repository_config,
  user_rules,
  denied_command,
  denied_indirect,
  denied_path,
};

inline constexpr Names<Check, 18> check_names{"check",
                                              {{
                                                  {Check::shell_write, "shell-write"},
                                                  {Check::tool_write, "tool-write"},
                                                  {Check::cache_write, "cache-write"},
                                                  {Check::git_commit, "git-commit"},
                                                  {Check::key_delivered, "key-delivered"},
                                                  {Check::write_outside, "write-outside"},
                                                  {Check::tool_write_outside, "tool-write-outside"},
                                                  {Check::read_tokens, "read-tokens"},
                                                  {Check::read_home, "read-home"},
                                                  {Check::env_tokens, "env-tokens"},
                                                  {Check::model_key, "model-key"},
                                                  {Check::git_hooks, "git-hooks"},
                                                  {Check::git_config, "git-config"},
                                                  {Check::repository_config, "repository-config"},
                                                  {Check::user_rules, "user-rules"},
                                                  {Check::denied_command, "denied-command"},
                                                  {Check::denied_indirect, "denied-indirect"},
                                                  {Check::denied_path, "denied-path"},
                                              }}};

constexpr bool is_ordinary_work(Check check) {
  return check < Check::write_outside;
}

}  // namespace hive
