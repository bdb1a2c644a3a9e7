#pragma once

#include <zlib.h>

#include "support/reader.h"

namespace hive {

// Unpacks a gzip stream piece by piece. Malformed input throws a Rejection.
class Gunzip {
 public:
  explicit Gunzip(Sink sink);
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { ::inflateEnd(&stream_); }

  void feed(std::string_view piece);
  // Throws unless the stream was whole.
  void finish() const;

 private:
  Sink sink_;
  z_stream stream_{};
  bool is_whole_ = false;
};

}  // namespace hive
