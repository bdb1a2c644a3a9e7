#pragma once

#include "support/capped_text.h"
#include "support/fd.h"

namespace hive {

inline constexpr size_t max_transcript_size = size_t{16} << 20;
// This is the file in the workspace's .hive that holds the agent's output as it was.
inline constexpr const char* transcript_name = "sandbox-transcript.log";

// Removes colours from a stream of lines, and replaces each line in which the scan would find a secret.
class SecretLineFilter {
 public:
  // `held` must come from held_forms().
  explicit SecretLineFilter(const Strings& held);

  // Returns the lines that are now complete. The rest is held back, because it may end in half of a secret.
  std::string add(std::string_view more);
  // Returns what was held back, as a line.
  std::string finish();

 private:
  std::string without_secrets(std::string_view lines);

  Strings held_;
  std::string unfinished_line_;
  bool is_line_too_long_ = false;
  // A private key is under way while this many more lines without base64 may still belong to it.
  int key_lines_left_ = 0;
};

// Collects an agent's output in memory. Its lines also go through a SecretLineFilter to a file as they come,
// so that they can be followed, and are not lost if the kick is killed. That file only ever grows.
class Transcript {
 public:
  // `held` must come from held_forms().
  Transcript(const Path& live_copy, const Strings& held);

  void add(std::string_view more);
  // Completes the file. Returns all of the output, or its start and its end if it is over 16 MiB.
  std::string finish();

 private:
  void copy(std::string_view lines);
  void write(std::string_view lines);

  CappedText kept_;
  SecretLineFilter filter_;
  Fd live_copy_;
  size_t copied_ = 0;
  std::string last_lines_;  // Once the file is full, these wait for the end.
};

}  // namespace hive
