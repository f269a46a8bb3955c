#include "support/http_server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/error.hpp"

namespace throng::testing {

HttpServer::HttpServer(std::vector<std::string> responses)
    : responses_(std::move(responses)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  environment_.set("no_proxy", "*");
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  require(bind(listener_, generic, size) == 0 && listen(listener_, 4) == 0 &&
              getsockname(listener_, generic, &size) == 0,
          "cannot listen on the loopback address");
  port_ = ntohs(address.sin_port);
  thread_ = std::thread([this] { serve(); });
}

HttpServer::~HttpServer() {
  shutdown(listener_, SHUT_RDWR);  // Makes `accept` fail.
  thread_.join();
  close(listener_);
}

std::string HttpServer::response(int status, const std::string& body, const std::string& headers) {
  return fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", status,
                     body.size(), headers, body);
}

std::string HttpServer::url(const std::string& path, const std::string& host) const {
  return fmt::format("http://{}:{}{}", host, port_, path);
}

std::vector<std::string> HttpServer::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void HttpServer::serve() {
  for (size_t served = 0;; ++served) {
    const int client = accept(listener_, nullptr, nullptr);
    if (client < 0) return;
    std::string request;
    char byte = 0;
    while (!request.ends_with("\r\n\r\n") && recv(client, &byte, 1, 0) == 1) request += byte;
    {
      const std::scoped_lock lock(mutex_);
      requests_.push_back(request);
    }
    const std::string reply = served < responses_.size() ? responses_[served] : response(404);
    send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
    close(client);
  }
}

}  // namespace throng::testing
