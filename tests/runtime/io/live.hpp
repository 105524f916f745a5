#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/io/sockets.hpp"
#include "runtime/io/system.hpp"
#include "tests/runtime/io/support.hpp"

namespace cleave::io {

class Live : public InFolder {
 protected:
  Live() { tcp = port_.address; }

  static Descriptor make_socket() { return Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)); }
  static std::string spell(const sockaddr_in& end) { return "127.0.0.1:" + std::to_string(ntohs(end.sin_port)); }
  static sockaddr_in local_end(const Descriptor& socket) {
    sockaddr_in end{};
    socklen_t size = sizeof end;
    ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&end), &size);
    return end;
  }

  Descriptor client(std::string_view text = "") {
    Descriptor socket = make_socket();
    ensure(::connect(socket.get(), reinterpret_cast<sockaddr*>(&endpoint_), sizeof endpoint_) == 0, "it listens");
    send(socket, text);
    return socket;
  }

  static void send(const Descriptor& to, std::string_view text) {
    ensure(::write(to.get(), text.data(), text.size()) == std::ssize(text), "a test can send");
  }

  /// So many bytes, or fewer at the end.
  static std::string receive(const Descriptor& from, std::size_t size) {
    std::string text(size, '\0');
    text.resize(std::max<ssize_t>(::recv(from.get(), text.data(), size, MSG_WAITALL), 0));
    return text;
  }

  /// The next that has rows.
  Split next(Source& source) {
    while (true) {
      const std::optional<Split> split = source.next();
      if (split && split->has_rows()) return *split;
      if (!split) await();
    }
  }

  std::string drain(Source& source) {
    source.stop();
    return collect(source, fields);
  }

  template <class Error>
  std::string refusal(const std::string& address) try {
    open_source(address, fields, {}, wake);
    return "none";
  } catch (const Error& error) {
    return without_hint(error.what()).substr(address.size());
  }

  const Fields fields = {{"a", {Scalar::Str}}, {"b", {Scalar::I64}}};
  std::string tcp;

 private:
  ChosenPort port_ = choose_port(Address("tcp://127.0.0.1:0"));
  sockaddr_in endpoint_ = local_end(port_.reservation);
};

}  // namespace cleave::io
