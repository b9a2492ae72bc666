// A stand-in for the Kubernetes API server, with the routes that a coordinator needs, and AWS at the root. It listens
// on loopback for as long as it exists. What it cannot serve is recorded, so that no run quietly measures a failure.
#pragma once

#include <httplib.h>

#include "tools/bench_scale/live_cluster.h"

namespace tidewater::bench {

class ApiServer {
 public:
  // Throws if it cannot listen.
  ApiServer(const Blueprint& blueprint, ObjectStore& store, LiveCluster& cluster, Witness& witness);
  ~ApiServer();
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;

  int port() const { return port_; }

 private:
  struct Route {
    std::string ns;
    std::string resource;
    std::string name;
    std::string subresource;

    std::string key() const { return ns.empty() ? name : ns + "/" + name; }
  };

  static Route route_of(std::string_view path);
  void handle(const httplib::Request& request, httplib::Response& response);
  Result<std::string> serve(const Route& route, const httplib::Request& request);
  Result<std::string> list(const std::string& resource, const httplib::Request& request);
  void watch(const std::string& resource, const httplib::Request& request, httplib::Response& response);
  Result<std::string> create(Route route, nlohmann::json object);
  Result<std::string> update(const Route& route, const httplib::Request& request, const nlohmann::json& body);
  void record_taints(const std::string& node, const nlohmann::json& patch);

  ObjectStore& store_;
  LiveCluster& cluster_;
  Witness& witness_;
  std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<const Snapshot>> open_lists_;
  int64_t last_list_ = 0;
  httplib::Server server_;
  int socket_ = -1;
  int port_ = 0;
  std::thread thread_;
};

}  // namespace tidewater::bench
