# The deterministic core links no edge library.
tidewater_library(model model PUBLIC tw_common)
tidewater_library(policy policy PUBLIC tw_model PRIVATE PkgConfig::RE2)
tidewater_library(engine engine PUBLIC tw_policy)

tidewater_library(yaml yaml PUBLIC tw_common yaml-cpp)
tidewater_library(config config PUBLIC tw_model PRIVATE tw_yaml)
tidewater_library(ingest ingest PUBLIC tw_model tw_wire PRIVATE PkgConfig::SODIUM)
tidewater_library(http http PUBLIC tw_common PRIVATE CURL::libcurl OpenSSL::Crypto)
tidewater_library(actuator actuator PUBLIC tw_model)
tidewater_library(kube kube PUBLIC tw_model tw_http
                  PRIVATE simdjson::simdjson nlohmann_json::nlohmann_json tw_yaml OpenSSL::Crypto PkgConfig::RE2)
# The providers read JSON with tw_kube's reader.
tidewater_library(cloud_kit cloud/kit PUBLIC tw_kube PRIVATE OpenSSL::Crypto)
tidewater_library(alibaba cloud/alibaba PUBLIC tw_cloud_kit)
tidewater_library(aws cloud/aws PUBLIC tw_cloud_kit PRIVATE pugixml::pugixml)
tidewater_library(azure cloud/azure PUBLIC tw_cloud_kit PRIVATE nlohmann_json::nlohmann_json)
tidewater_library(clusterapi cloud/clusterapi PUBLIC tw_cloud_kit PRIVATE nlohmann_json::nlohmann_json)
tidewater_library(gce cloud/gce PUBLIC tw_cloud_kit PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto tw_yaml)
tidewater_library(cloud cloud FLAT PUBLIC tw_alibaba tw_aws tw_azure tw_clusterapi tw_gce)
tidewater_library(history history PUBLIC tw_engine PRIVATE tw_history_schema RocksDB::rocksdb-shared PkgConfig::ZSTD)
tidewater_library(api api PUBLIC tw_history nlohmann_json::nlohmann_json
                  PRIVATE PkgConfig::HTTPLIB OpenSSL::SSL)
tidewater_library(metrics_api metrics_api PUBLIC tw_api tw_kube PRIVATE OpenSSL::Crypto)
tidewater_library(runtime runtime PUBLIC tw_actuator tw_api tw_cloud tw_config tw_ingest tw_kube tw_metrics_api
                  PRIVATE prometheus-cpp::core)
tidewater_program(tidewater-coordinator main.cpp tw_runtime)
if(NOT TIDEWATER_SANITIZE)
  # It is found through malloc alone, and reads its settings from a symbol of the program.
  target_link_libraries(tidewater-coordinator PRIVATE -Wl,--push-state,--no-as-needed PkgConfig::JEMALLOC -Wl,--pop-state)
endif()
