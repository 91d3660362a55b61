// A server on loopback that misbehaves exactly as a test tells it to.
#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

#include "qualify/client/client.hpp"

namespace qualify::client {

class Peer {
 public:
  explicit Peer(int socket) : socket_(socket) {}

  int socket() const { return socket_; }

  // The head and as much body as it announces.
  std::string read_request() const {
    std::string request;
    for (std::size_t size = std::string::npos; request.size() < size && read_more(request);) {
      if (const std::size_t head = request.find("\r\n\r\n"); head != std::string::npos) {
        const std::size_t length = request.find("Content-Length: ");
        size = head + 4 + (length < head ? std::stoul(request.substr(length + 16, 12)) : 0);
      }
    }
    return request;
  }

  // False once the client has gone.
  bool write(std::string_view bytes) const {
    return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }

  void write_for_ever(std::string_view bytes, std::chrono::milliseconds pause) const {
    while (write(bytes)) {
      std::this_thread::sleep_for(pause);
    }
  }

  void wait_for_hang_up() const {
    for (std::string ignored; read_more(ignored);) {
    }
  }

  void reset_on_close() const {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }

 private:
  bool read_more(std::string& text) const {
    std::array<char, 16384> buffer{};
    const ssize_t size = recv(socket_, buffer.data(), buffer.size(), 0);
    text.append(buffer.data(), std::max<ssize_t>(size, 0));
    return size > 0;
  }

  int socket_;
};

// Runs the script for each connection in a thread of its own, and then closes the connection.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::function<void(Peer)> script) : script_(std::move(script)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(listener_, generic, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
        getsockname(listener_, generic, &size) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot listen");
    }
    address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    acceptor_ = std::thread([this] { accept_all(); });
  }
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;

  ~ScriptedServer() {
    stop_listening();
    acceptor_.join();
    close(listener_);
  }

  void stop_listening() const { shutdown(listener_, SHUT_RDWR); }
  int connections() const { return connections_; }
  std::string url(const std::string& scheme = "http") const { return scheme + "://" + address_; }

  // With limits that only a broken client reaches.
  Request request() const {
    return {.method = protocol::Method::post,
            .url = url(),
            .body = "{}",
            .stream = true,
            .limits = limits_within(std::chrono::seconds(30))};
  }

 private:
  void accept_all() {
    std::vector<std::jthread> threads;
    for (int socket = 0; (socket = accept(listener_, nullptr, nullptr)) >= 0;) {
      ++connections_;
      threads.emplace_back([this, socket] {
        script_(Peer(socket));
        close(socket);
      });
    }
  }

  std::function<void(Peer)> script_;
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string address_;
  std::atomic<int> connections_ = 0;
  std::thread acceptor_;
};

inline const std::string stream_head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n";
inline const std::string token_event = "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n";

// Reads the request, sends these bytes and closes.
inline auto replying(std::string bytes) {
  return [bytes = std::move(bytes)](Peer peer) {
    peer.read_request();
    peer.write(bytes);
  };
}

// Reads the request, sends these bytes and then nothing.
inline auto stalling_after(std::string bytes) {
  return [reply = replying(std::move(bytes))](Peer peer) {
    reply(peer);
    peer.wait_for_hang_up();
  };
}

}  // namespace qualify::client
