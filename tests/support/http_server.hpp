#pragma once

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "support/environment.hpp"

namespace throng::testing {

/// A server on the loopback address that gives canned responses in order, and then 404.
class HttpServer {
 public:
  explicit HttpServer(std::vector<std::string> responses);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// A whole response. Each of `headers` ends in "\r\n".
  static std::string response(int status, const std::string& body = "", const std::string& headers = "");

  /// `host` may be "localhost", which to a client is another host than the default.
  [[nodiscard]] std::string url(const std::string& path = "", const std::string& host = "127.0.0.1") const;
  /// The request line and headers of each request so far.
  [[nodiscard]] std::vector<std::string> requests() const;

 private:
  void serve();

  ScopedEnvironment environment_;
  std::vector<std::string> responses_;
  int listener_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

}  // namespace throng::testing
