#pragma once

#include "checkpoint/report.h"
#include "push/git.h"

namespace hive {

struct LineCounts {
  // Both are missing for a binary file.
  std::optional<size_t> added;
  std::optional<size_t> removed;
};

struct NewCommit {
  std::string id;
  std::string author;
  std::string subject;
};

// Has git describe a report. That git works in a repository of our own, and never reads the workspace's
// settings.
class PatchMaker {
 public:
  // The arguments must outlive this object.
  PatchMaker(BlobStore& store, const Report& report, const Path& workspace);

  void write_patch(const Sink& sink);
  // The keys are as short_path() gives them.
  std::map<std::string, LineCounts> count_lines();
  // Returns the newest commits that the changed refs have gained.
  std::vector<NewCommit> new_commits(const RepositoryChange& repository);

 private:
  void import_files();
  Fd compare_files(const char* format);

  BlobStore& store_;
  const Report& report_;
  const Path& workspace_;
  TempFolder scratch_;
  std::optional<Git> files_;
};

}  // namespace hive
