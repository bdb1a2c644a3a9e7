#include "sandbox/host/expiry.h"

#include <unistd.h>

#include <cstdio>

#include "sandbox/host/lifecycle.h"
#include "support/store.h"

namespace hive {
namespace {

Path temporary_mark(const SandboxRecord& record) {
  return record.run_folder() / "temporary";
}

Path expired_mark(const SandboxRecord& record) {
  return record.run_folder() / "expired";
}

}  // namespace

void destroy_at_deadline(const SandboxRecord& record) {
  write_file(temporary_mark(record), "");
}

bool is_destroyed_at_deadline(const SandboxRecord& record) {
  return ::access(temporary_mark(record).c_str(), F_OK) == 0;
}

void forget_expiry(const SandboxRecord& record) {
  for (const Path& mark : {temporary_mark(record), expired_mark(record)})
    is_found(::unlink(mark.c_str()), mark);
}

bool mark_expired(const SandboxRecord& record) {
  return std::rename(temporary_mark(record).c_str(), expired_mark(record).c_str()) == 0;
}

bool is_expired(const SandboxRecord& record) {
  return ::access(expired_mark(record).c_str(), F_OK) == 0;
}

void destroy_if_expired(const SandboxRecord& record) {
  const Fd changing = lock_folder(record.folder);
  if (!find_sandbox(record.name)) return remove_tree(record.folder);
  if (is_expired(record)) erase_sandbox(record);
}

}  // namespace hive
