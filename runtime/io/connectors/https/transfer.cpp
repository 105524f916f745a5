#include "runtime/io/connectors/https/transfer.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "planner/ir/shared_library.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/address.hpp"

// These only check the number of their arguments.
#undef curl_easy_getinfo
#undef curl_easy_setopt

namespace cleave::io::http {
namespace {

struct Curl {
  SharedLibrary library{"libcurl.so.4", "libcurl4"};
  CLEAVE_LOADED(curl_global_init);
  CLEAVE_LOADED(curl_easy_init);
  CLEAVE_LOADED(curl_easy_cleanup);
  CLEAVE_LOADED(curl_easy_setopt);
  CLEAVE_LOADED(curl_easy_getinfo);
  CLEAVE_LOADED(curl_easy_strerror);
  CLEAVE_LOADED(curl_multi_init);
  CLEAVE_LOADED(curl_multi_cleanup);
  CLEAVE_LOADED(curl_multi_add_handle);
  CLEAVE_LOADED(curl_multi_remove_handle);
  CLEAVE_LOADED(curl_multi_perform);
  CLEAVE_LOADED(curl_multi_poll);
  CLEAVE_LOADED(curl_multi_info_read);
  CLEAVE_LOADED(curl_slist_append);
  CLEAVE_LOADED(curl_slist_free_all);
  CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
};

const Curl& curl() {
  static const Curl loaded;
  if (loaded.started != CURLE_OK) throw RunError("error: libcurl could not be started");
  return loaded;
}

}  // namespace

/// The multi handle keeps the connections. Each transfer has a new easy handle, since libcurl 7.88 cannot reset one
/// that failed to connect.
struct Session {
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl().curl_multi_init(), curl().curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{nullptr, curl().curl_easy_cleanup};
};

namespace {

/// Those of this process that no transfer is using.
class SessionPool {
 public:
  static SessionPool& instance() {
    static auto* const pool = new SessionPool;
    return *pool;
  }

  std::unique_ptr<Session> take() {
    const std::lock_guard lock(mutex_);
    std::vector<std::unique_ptr<Session>>& idle = idle_[::getpid()];
    if (idle.empty()) idle.push_back(std::make_unique<Session>());
    std::unique_ptr<Session> session = std::move(idle.back());
    idle.pop_back();
    session->easy.reset(curl().curl_easy_init());
    if (!session->multi || !session->easy) throw std::bad_alloc();
    return session;
  }

  void give_back(std::unique_ptr<Session> session) {
    curl().curl_multi_remove_handle(session->multi.get(), session->easy.get());
    session->easy.reset();
    const std::lock_guard lock(mutex_);
    idle_[::getpid()].push_back(std::move(session));
  }

 private:
  std::mutex mutex_;
  /// By process, since a forked one must leave its parent's connections alone.
  std::map<pid_t, std::vector<std::unique_ptr<Session>>> idle_;
};

bool is_transient(CURLcode code) {
  static constexpr std::array transient{CURLE_COULDNT_RESOLVE_PROXY,
                                        CURLE_COULDNT_RESOLVE_HOST,
                                        CURLE_COULDNT_CONNECT,
                                        CURLE_WEIRD_SERVER_REPLY,
                                        CURLE_PARTIAL_FILE,
                                        CURLE_OPERATION_TIMEDOUT,
                                        CURLE_SSL_CONNECT_ERROR,
                                        CURLE_GOT_NOTHING,
                                        CURLE_SEND_ERROR,
                                        CURLE_RECV_ERROR,
                                        CURLE_SEND_FAIL_REWIND};
  return std::ranges::count(transient, code) != 0;
}

curl_socket_t open_unshared_socket(void* /*context*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
  return ::socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

}  // namespace

class Transfer::State {
 public:
  using Clock = std::chrono::steady_clock;

  State(const Request& request, const Event* stop) : request_(request), stop_(stop) {
    set_connection();
    set_message();
    if (curl().curl_multi_add_handle(session_->multi.get(), session_->easy.get()) != CURLM_OK) throw std::bad_alloc();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { SessionPool::instance().give_back(std::move(session_)); }

  const Response& head() {
    if (response_.status != 0) return response_;
    // libcurl passes on no body of a redirect, so the first byte shows which response is the last.
    advance([this] { return !unread_.empty(); }, {});
    if (unread_.empty()) require_success();
    long answer = 0;
    curl().curl_easy_getinfo(session_->easy.get(), CURLINFO_RESPONSE_CODE, &answer);
    response_.status = static_cast<int>(answer);
    return response_;
  }

  std::optional<std::size_t> read(std::span<char> to, Deadline deadline) {
    if (taken_ != unread_.size()) {
      const std::size_t copied = unread_.copy(to.data(), to.size(), taken_);
      taken_ += copied;
      return copied;
    }
    unread_.clear();
    taken_ = 0;
    room_ = to;
    advance([&] { return room_.size() != to.size(); }, deadline);
    if (const std::size_t got = to.size() - std::exchange(room_, {}).size()) return got;
    if (!result_) return {};
    require_success();
    return 0;
  }

  Response finish() {
    constexpr std::size_t max_body_bytes = std::size_t{1} << 30;
    constexpr std::size_t max_complaint_bytes = std::size_t{64} << 10;
    Response whole = head();
    const std::size_t limit = whole.succeeded() ? max_body_bytes : max_complaint_bytes;
    advance([&] { return unread_.size() > limit; }, {});
    whole.body = std::move(unread_);
    if (!whole.succeeded()) throw Failure(request_, request_.service.explain(whole));
    if (!result_) throw Failure(request_, {"the server's answer is too long"});
    require_success();
    return whole;
  }

 private:
  void set(CURLoption option, auto value) {
    const CURLcode code = curl().curl_easy_setopt(session_->easy.get(), option, value);
    if (code == CURLE_OK) return;
    throw Failure(request_, {fmt::format("libcurl refuses its option {}: {}; it must be of version 7.88 or later",
                                         static_cast<int>(option), curl().curl_easy_strerror(code))});
  }

  void set_connection() {
    constexpr long max_redirects = 8;
    constexpr long buffer_bytes = 256L << 10;
    const Service& service = request_.service;
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_OPENSOCKETFUNCTION, &open_unshared_socket);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_REDIR_PROTOCOLS_STR, "https");
    set(CURLOPT_FOLLOWLOCATION, service.follows_redirects ? 1L : 0L);
    set(CURLOPT_MAXREDIRS, max_redirects);
    // A stream of HTTP/2 that is not being read would fill a large window in memory.
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_FRESH_CONNECT, request_.counted ? 1L : 0L);
    set(CURLOPT_BUFFERSIZE, buffer_bytes);
    set(CURLOPT_UPLOAD_BUFFERSIZE, buffer_bytes);
    if (service.authorities) {
      curl_blob certificates{const_cast<char*>(service.authorities->data()), service.authorities->size(),
                             CURL_BLOB_NOCOPY};
      set(CURLOPT_CAINFO_BLOB, &certificates);
      set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (service.signer) {
      set(CURLOPT_AWS_SIGV4, service.signer->scope.c_str());
      set(CURLOPT_USERNAME, service.signer->key_id.c_str());
      set(CURLOPT_PASSWORD, service.signer->secret.c_str());
    }
  }

  void set_message() {
    // libcurl 7.88 would sign the empty header that turns `Expect` off, so its wait is cut short instead.
    constexpr long expect_ms = 100;
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_USERAGENT, "cleave");
    set(CURLOPT_HEADERFUNCTION, &take_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &take_body);
    set(CURLOPT_WRITEDATA, this);
    if (request_.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "PUT" || request_.method == "POST") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
      set(CURLOPT_EXPECT_100_TIMEOUT_MS, expect_ms);
      add_header("Content-Type: application/octet-stream");
    }
    for (const std::string& header : request_.service.headers) add_header(header);
    for (const std::string& header : request_.headers) add_header(header);
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void add_header(const std::string& line) {
    if (line.find_first_of("\r\n") != std::string::npos) throw Failure(request_, {"a header would hold a line break"});
    curl_slist* const list = curl().curl_slist_append(headers_.get(), line.c_str());
    if (list == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(list);
  }

  static std::size_t take_header(char* bytes, std::size_t /*one*/, std::size_t size, State* state) noexcept try {
    constexpr std::size_t max_headers = 1000;
    const std::string_view line(bytes, size);
    std::map<std::string, std::string>& headers = state->response_.headers;
    if (line.starts_with("HTTP/")) {
      headers.clear();
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      const std::string_view value = line.substr(0, line.find_first_of("\r\n")).substr(colon + 1);
      headers[fold(line.substr(0, colon))] = columns::trim_blanks(value);
    }
    return headers.size() > max_headers ? 0 : size;
  } catch (const std::exception&) {
    return 0;
  }

  static std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t size, State* state) noexcept try {
    const std::string_view piece(bytes, size);
    const std::size_t copied = piece.copy(state->room_.data(), state->room_.size());
    state->room_ = state->room_.subspan(copied);
    state->unread_ += piece.substr(copied);
    return size;
  } catch (const std::exception&) {
    return 0;
  }

  [[nodiscard]] curl_off_t bytes_moved() const {
    curl_off_t sent = 0;
    curl_off_t received = 0;
    curl().curl_easy_getinfo(session_->easy.get(), CURLINFO_SIZE_UPLOAD_T, &sent);
    curl().curl_easy_getinfo(session_->easy.get(), CURLINFO_SIZE_DOWNLOAD_T, &received);
    return sent + received;
  }

  /// Until there is `enough`, the transfer has ended, or the deadline has come. Silence is counted in waits, so that
  /// time for which the process was suspended does not count.
  void advance(const auto& enough, Deadline deadline) {
    constexpr std::chrono::milliseconds longest_wait(250);
    CURLM* const multi = session_->multi.get();
    while (!result_ && !enough()) {
      int count = 0;
      if (curl().curl_multi_perform(multi, &count) != CURLM_OK) throw std::bad_alloc();
      if (const CURLMsg* const message = curl().curl_multi_info_read(multi, &count)) result_ = message->data.result;
      if (const curl_off_t moved = bytes_moved(); std::exchange(moved_, moved) != moved) silence_ = {};
      const Clock::time_point now = Clock::now();
      if (result_ || enough() || (deadline && now >= *deadline)) return;
      if (silence_ >= silence_allowed_) {
        throw Failure(request_, {fmt::format("the server was silent for {} s", silence_allowed_.count()), true});
      }
      const auto wait = deadline ? std::chrono::ceil<std::chrono::milliseconds>(*deadline - now) : longest_wait;
      curl_waitfd stop{stop_ != nullptr ? stop_->descriptor().get() : -1, CURL_WAIT_POLLIN, 0};
      curl().curl_multi_poll(multi, &stop, stop_ != nullptr ? 1 : 0,
                             static_cast<int>(std::min(wait, longest_wait).count()), nullptr);
      if (stop.revents != 0) throw Stopped();
      silence_ += std::min<Clock::duration>(Clock::now() - now, 2 * longest_wait);
    }
  }

  void require_success() const {
    const CURLcode code = result_.value_or(CURLE_OK);
    if (code == CURLE_OK) return;
    std::string cause = error_.front() != '\0' ? error_.data() : curl().curl_easy_strerror(code);
    long redirects = 0;
    curl().curl_easy_getinfo(session_->easy.get(), CURLINFO_REDIRECT_COUNT, &redirects);
    if (code == CURLE_PEER_FAILED_VERIFICATION) {
      cause += fmt::format("; if an authority of your own signed it, name its certificate in {}",
                           request_.service.authorities_variable);
    } else if (code == CURLE_UNSUPPORTED_PROTOCOL && redirects != 0) {
      cause = "the server redirects to an address that is not https";
    } else if (code == CURLE_URL_MALFORMAT) {
      cause = "the address is no valid URL; write a space as %20";
    }
    throw Failure(request_, {std::move(cause), is_transient(code)});
  }

  const Request& request_;
  const Event* const stop_;
  const std::chrono::seconds silence_allowed_ = silence_allowed();
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl().curl_slist_free_all};
  std::unique_ptr<Session> session_ = SessionPool::instance().take();

  Response response_;
  std::span<char> room_;  ///< What is left of the place that `read` is filling.
  std::string unread_;    ///< What came beyond that, from `taken_` on.
  std::size_t taken_ = 0;
  std::optional<CURLcode> result_;
  curl_off_t moved_ = 0;
  Clock::duration silence_{};
};

Transfer::Transfer(const Request& request, const Event* stop) : state_(std::make_unique<State>(request, stop)) {}

Transfer::~Transfer() = default;

const Response& Transfer::head() { return state_->head(); }

std::optional<std::size_t> Transfer::read(std::span<char> to, Deadline deadline) { return state_->read(to, deadline); }

Response Transfer::finish() { return state_->finish(); }

}  // namespace cleave::io::http
