#include "coordinator/kube/client.h"

#include <algorithm>

#include "common/clock.h"
#include "coordinator/kube/credentials.h"
#include "coordinator/kube/json.h"

namespace tidewater::kube {
namespace {

constexpr int kMaxReadAttempts = 4;
constexpr Duration kDefaultRetryAfter = 1s;
constexpr size_t kMaxMessageBytes = 600;

bool is_read(const Request& request) { return request.method == "GET" || request.repeatable; }

ErrorKind kind_of(const Request& request, int status) {
  switch (status) {
    case kUnauthorized:
    case 403:
      return ErrorKind::Denied;
    case 404:
    case 410:
      return ErrorKind::NotFound;
    case 409:
      return ErrorKind::Conflict;
    case kTooManyRequests:
      return ErrorKind::Throttled;
    default:
      if (status < 500 && status != 408) return ErrorKind::Invalid;
      return is_read(request) ? ErrorKind::Unavailable : ErrorKind::OutcomeUnknown;
  }
}

http::Request to_http(const Connection& connection, const Credential& credential, const Request& request) {
  http::Request result{.method = request.method,
                       .url = connection.server + request.path,
                       .headers = request.headers,
                       .body = request.body,
                       .max_response_bytes = request.max_response_bytes,
                       .send_at_most_once = !is_read(request),
                       .tls = connection.tls,
                       .proxy_url = connection.proxy_url,
                       .stop = request.stop,
                       .on_data = request.on_data};
  result.tls.client_certificate_pem = credential.certificate_pem;
  result.tls.client_key_pem = credential.key_pem;
  result.headers.emplace_back("Accept", "application/json, */*");
  if (!request.body.empty()) result.headers.emplace_back("Content-Type", request.content_type);
  if (!credential.token.empty()) result.headers.emplace_back("Authorization", "Bearer " + credential.token);
  return result;
}

Result<http::Response> send_once(http::Client& client, http::Request request, Duration deadline) {
  request.timeout = deadline - monotonic_now();
  if (request.timeout <= 0ms) return fail(ErrorKind::Unavailable, "no time was left to ask the API server");
  auto response = client.send(request);
  if (!response && !request.send_at_most_once && response.error().kind == ErrorKind::OutcomeUnknown) {
    response.error().kind = ErrorKind::Unavailable;  // A read has no outcome to doubt.
  }
  return response;
}

}  // namespace

Client::Client(Connection connection)
    : connection_(std::move(connection)), credentials_(std::make_unique<Credentials>(connection_)) {}

Client::~Client() = default;

Result<http::Response> Client::exchange(const Request& request) {
  const bool read = is_read(request);
  const Duration deadline = monotonic_now() + (read ? request.timeout : std::min(request.timeout, kWriteTimeout));
  auto credential = credentials_->get(deadline - monotonic_now(), request.stop);
  bool renewed = false;
  for (int attempt = 1; credential; ++attempt) {
    budget_.spend(monotonic_now());
    auto response = send_once(http_, to_http(connection_, *credential, request), deadline);
    if (!response) return response;
    if (response->status == kUnauthorized) credentials_->reject(*credential);
    if (!read || attempt == kMaxReadAttempts) return response;

    if (response->status == kUnauthorized && !std::exchange(renewed, true)) {
      auto fresh = credentials_->get(deadline - monotonic_now(), request.stop);
      if (fresh && *fresh == *credential) return response;
      credential = std::move(fresh);
    } else if (response->status == kTooManyRequests && !request.on_data) {
      const Duration wait = response->retry_after().value_or(kDefaultRetryAfter);
      if (monotonic_now() + wait >= deadline || !sleep_for(request.stop, wait)) return response;
    } else {
      return response;
    }
  }
  return fail(credential.error());
}

Result<std::string> Client::call(const Request& request) {
  auto response = exchange(request);
  if (!response) return fail(response.error());
  if (!response->ok()) return fail(error_of(request, *response));
  return std::move(response->body);
}

Result<std::unique_ptr<Client>> connect(const ConnectOptions& options) {
  auto connection = find_connection(options);
  if (!connection) return fail(connection.error());
  // A login may take longer than any request can wait. The plugin's own timeout comes first.
  const Duration patience = connection->exec ? 2 * connection->exec->timeout : 0s;
  auto client = std::make_unique<Client>(std::move(*connection));
  if (const auto credential = client->credentials_->get(patience, options.stop); !credential) {
    return fail(credential.error());
  }
  return client;
}

Error error_of(const Request& request, const http::Response& response) {
  Document document;
  const auto status = document.parse(response.body);
  std::string message = status ? (*status)["message"].text() : "";
  if (message.empty()) message = trim(response.body);
  if (message.size() > kMaxMessageBytes) {
    size_t end = kMaxMessageBytes;
    while (end > 0 && (static_cast<unsigned char>(message[end]) & 0xc0U) == 0x80) --end;  // Keeps characters whole.
    message = message.substr(0, end) + "...";
  }
  return {kind_of(request, response.status),
          fmt::format("{} {}: HTTP {}{}{}{}", request.method, request.path.substr(0, request.path.find('?')),
                      response.status, message.empty() ? "" : ": ", printable(message),
                      response.status == kUnauthorized ? "; the credentials are wrong or have expired" : "")};
}

}  // namespace tidewater::kube
