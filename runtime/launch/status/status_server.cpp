#include "runtime/launch/status/status_server.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/read_until.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <atomic>
#include <deque>

#include "planner/ir/error.hpp"
#include "runtime/io/sockets.hpp"
#include "runtime/launch/status/exposition.hpp"
#include "runtime/launch/status/http.hpp"

namespace cleave::launch {
namespace {

constexpr std::string_view status_page =
#include "runtime/launch/status/status_page.html.inc"
    ;

constexpr std::size_t max_clients = 32;
/// How long a client has to send its request, and then again to read the response.
constexpr std::chrono::seconds client_timeout{5};
/// After this a client gets the last metrics, since the launcher publishes none while it compiles or starts workers.
constexpr std::chrono::milliseconds fresh_metrics_timeout{1500};

}  // namespace

/// One connection, for one request. The handlers that wait on it keep it alive.
struct HttpConnection {
  HttpConnection(asio::io_context& context, int socket) : stream(context, socket), timer(context) {}

  void hang_up() {
    std::error_code ignored;
    std::ignore = stream.close(ignored);
    timer.cancel();
  }

  asio::posix::stream_descriptor stream;
  asio::steady_timer timer;
  std::string bytes{};  ///< The request, and then the response.
  HttpRequest request{};
  std::optional<std::uint64_t> ticket{};  ///< While it waits for metrics: the number of its request.
};

using HttpClient = std::shared_ptr<HttpConnection>;

namespace {

void limit_time(const HttpClient& client) {
  client->timer.expires_after(client_timeout);
  client->timer.async_wait([client](std::error_code error) {
    if (!error) client->hang_up();
  });
}

void respond(const HttpClient& client, unsigned status, std::string_view type, std::string_view body) {
  client->ticket.reset();
  client->bytes = format_response(client->request, status, type, body);
  limit_time(client);
  asio::async_write(client->stream, asio::buffer(client->bytes),
                    [client](std::error_code, std::size_t) { client->hang_up(); });
}

void refuse_request(const HttpClient& client, unsigned status) {
  respond(client, status, "text/plain", "GET / for the live page, /metrics for Prometheus, /healthz or /readyz\n");
}

std::string_view phase_name(JobPhase phase) {
  switch (phase) {
    case JobPhase::Starting: return "starting";
    case JobPhase::Running: return "running";
    case JobPhase::Recovering: return "recovering";
    case JobPhase::Draining: return "draining";
  }
  return {};
}

}  // namespace

/// Only `take_request`, `publish`, `set_phase` and `stop` are for other threads.
class StatusServer::Loop {
 public:
  Loop(io::Descriptor listener, std::string metrics)
      : listener_(context_, listener.release()), metrics_(std::move(metrics)) {
    await_client();
  }

  void run() { context_.run(); }
  void stop() { context_.stop(); }
  void set_phase(JobPhase phase) { phase_ = phase; }

  bool take_request() {
    const std::uint64_t requests = requests_;
    return std::exchange(taken_, requests) != requests;
  }

  void publish(std::string metrics) {
    asio::post(context_, [this, taken = taken_, fresh = std::move(metrics)]() mutable {
      metrics_ = std::move(fresh);
      for (const HttpClient& client : clients_) {
        if (client->ticket && *client->ticket <= taken) send_metrics(client);
      }
    });
  }

 private:
  /// Asio's own accept does not set close-on-exec, so workers would inherit its sockets.
  void await_client() {
    listener_.async_wait(asio::posix::stream_descriptor::wait_read, [this](std::error_code) {
      const int socket = ::accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
      if (socket >= 0) {
        admit(std::make_shared<HttpConnection>(context_, socket));
        return await_client();
      }
      pause_.expires_after(std::chrono::milliseconds(50));
      pause_.async_wait([this](std::error_code) { await_client(); });
    });
  }

  /// The oldest connection is closed to make room, so silent clients cannot keep others out.
  void admit(const HttpClient& client) {
    std::erase_if(clients_, [](const HttpClient& other) { return !other->stream.is_open(); });
    if (clients_.size() == max_clients) {
      clients_.front()->hang_up();
      clients_.pop_front();
    }
    clients_.push_back(client);
    limit_time(client);
    asio::async_read_until(
        client->stream, asio::dynamic_buffer(client->bytes, max_request_bytes), "\r\n\r\n",
        [this, client](std::error_code error, std::size_t) { error ? client->hang_up() : route(client); });
  }

  void route(const HttpClient& client) {
    const HttpRequest& request = client->request = parse_request(client->bytes);
    if (request.method == HttpRequest::Method::Malformed) return refuse_request(client, 400);
    if (request.method == HttpRequest::Method::Other) return refuse_request(client, 405);
    if (request.path == "/") return respond(client, 200, "text/html", status_page);
    if (request.path == "/healthz" || request.path == "/readyz") {
      const JobPhase phase = phase_;
      const bool passes = request.path == "/healthz" || phase == JobPhase::Running;
      return respond(client, passes ? 200 : 503, "text/plain", fmt::format("{}\n", phase_name(phase)));
    }
    if (request.path != "/metrics") return refuse_request(client, 404);
    client->ticket = ++requests_;
    client->timer.expires_after(fresh_metrics_timeout);
    client->timer.async_wait([this, client](std::error_code error) {
      if (!error && client->ticket) send_metrics(client);
    });
  }

  /// The phase is up to date even when the other metrics are not.
  void send_metrics(const HttpClient& client) {
    Exposition phases;
    phases.family("job_phase", "1 for the phase that the job is in.");
    const JobPhase present = phase_;
    for (const JobPhase phase : {JobPhase::Starting, JobPhase::Running, JobPhase::Recovering, JobPhase::Draining}) {
      phases.sample("phase=" + label_value(phase_name(phase)), phase == present ? 1 : 0);
    }
    respond(client, 200, "text/plain; version=0.0.4", metrics_ + phases.take());
  }

  asio::io_context context_;
  asio::posix::stream_descriptor listener_;
  asio::steady_timer pause_{context_};  ///< For when the process is out of descriptors.
  std::deque<HttpClient> clients_;
  std::string metrics_;
  std::atomic<JobPhase> phase_ = JobPhase::Starting;
  std::atomic<std::uint64_t> requests_ = 0;
  std::uint64_t taken_ = 0;
};

io::Address status_address(const std::string& text) {
  return io::Address(text.starts_with("http://") ? text : "http://" + text);
}

StatusServer::StatusServer(const std::string& address, std::string metrics)
    : loop_(std::make_unique<Loop>(io::listen_at(status_address(address)), std::move(metrics))), thread_([this] {
        // A failure of the status server must not end the job.
        try {
          loop_->run();
        } catch (const std::exception& error) {
          warn(fmt::format("--status no longer answers: {}", error.what()));
        }
      }) {}

StatusServer::~StatusServer() {
  loop_->stop();
  thread_.join();
}

bool StatusServer::take_request() { return loop_->take_request(); }

void StatusServer::publish(std::string metrics) { loop_->publish(std::move(metrics)); }

void StatusServer::set_phase(JobPhase phase) { loop_->set_phase(phase); }

}  // namespace cleave::launch
