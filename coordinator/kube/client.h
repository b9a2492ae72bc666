// Authenticated requests to the API server. One client may be used from many threads at once.
//
// A read is repeated a few times after a 429, and once with renewed credentials after a 401. A write is sent at most
// once, and never waits to be sent again.
#pragma once

#include <memory>

#include "coordinator/kube/connection.h"
#include "coordinator/kube/request_budget.h"

namespace tidewater::kube {

inline constexpr int kUnauthorized = 401;
inline constexpr int kGone = 410;
inline constexpr int kTooManyRequests = 429;

// A write must be over before a lease that was valid when it began can pass to another holder.
inline constexpr Duration kWriteTimeout = 4s;

struct Request {
  std::string method = "GET";
  std::string path;  // With its query. Pass users' text through http::escape.
  std::string body;
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
  Duration timeout = 30s;   // For all attempts together. A write gets kWriteTimeout at most.
  bool repeatable = false;  // It is not a GET, but stores nothing, so it counts as a read.
  std::stop_token stop;
  std::function<bool(std::string_view)> on_data;  // As in http::Request. Such a stream is not repeated after a 429.
  size_t max_response_bytes = http::Request{}.max_response_bytes;
};

class Credentials;

class Client {
 public:
  explicit Client(Connection connection);
  ~Client();

  // The body of a 2xx answer. Any other status becomes an error, by `error_of`.
  Result<std::string> call(const Request& request);
  // The last answer, whatever its status. Without one, only a write can fail with OutcomeUnknown.
  Result<http::Response> exchange(const Request& request);

  // Every request spends from it. Waiting for it is up to the caller.
  RequestBudget& budget() { return budget_; }

  const std::string& server() const { return connection_.server; }
  // That of the kubeconfig's context, or the pod's own.
  const std::string& default_namespace() const { return connection_.ns; }

 private:
  friend Result<std::unique_ptr<Client>> connect(const ConnectOptions& options);

  const Connection connection_;
  std::unique_ptr<Credentials> credentials_;
  http::Client http_;
  RequestBudget budget_;
};

// Finds the cluster and obtains credentials. It does not contact the server.
Result<std::unique_ptr<Client>> connect(const ConnectOptions& options);

// What an answer other than 2xx means, with the server's own message: 404 and 410 NotFound, 409 Conflict, 401 and 403
// Denied, 429 Throttled, 5xx Unavailable for a read and OutcomeUnknown for a write, and otherwise Invalid.
Error error_of(const Request& request, const http::Response& response);

}  // namespace tidewater::kube
