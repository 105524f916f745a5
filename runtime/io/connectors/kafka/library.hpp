#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>

#include "planner/ir/shared_library.hpp"

namespace cleave::io::kafka {

struct Library {
  SharedLibrary library{"librdkafka.so.1", "librdkafka1"};
  CLEAVE_LOADED(rd_kafka_conf_new);
  CLEAVE_LOADED(rd_kafka_conf_destroy);
  CLEAVE_LOADED(rd_kafka_conf_set);
  CLEAVE_LOADED(rd_kafka_conf_set_opaque);
  CLEAVE_LOADED(rd_kafka_conf_set_log_cb);
  CLEAVE_LOADED(rd_kafka_conf_set_error_cb);
  CLEAVE_LOADED(rd_kafka_conf_set_dr_msg_cb);
  CLEAVE_LOADED(rd_kafka_conf_get);
  CLEAVE_LOADED(rd_kafka_conf);
  CLEAVE_LOADED(rd_kafka_new);
  CLEAVE_LOADED(rd_kafka_destroy);
  CLEAVE_LOADED(rd_kafka_poll);
  CLEAVE_LOADED(rd_kafka_err2str);
  CLEAVE_LOADED(rd_kafka_last_error);
  CLEAVE_LOADED(rd_kafka_fatal_error);
  CLEAVE_LOADED(rd_kafka_error_code);
  CLEAVE_LOADED(rd_kafka_error_destroy);
  CLEAVE_LOADED(rd_kafka_topic_new);
  CLEAVE_LOADED(rd_kafka_topic_destroy);
  CLEAVE_LOADED(rd_kafka_metadata);
  CLEAVE_LOADED(rd_kafka_metadata_destroy);
  CLEAVE_LOADED(rd_kafka_topic_partition_list_new);
  CLEAVE_LOADED(rd_kafka_topic_partition_list_add);
  CLEAVE_LOADED(rd_kafka_topic_partition_list_destroy);
  CLEAVE_LOADED(rd_kafka_offsets_for_times);
  CLEAVE_LOADED(rd_kafka_get_watermark_offsets);
  CLEAVE_LOADED(rd_kafka_queue_new);
  CLEAVE_LOADED(rd_kafka_queue_destroy);
  CLEAVE_LOADED(rd_kafka_queue_io_event_enable);
  CLEAVE_LOADED(rd_kafka_consume_start_queue);
  CLEAVE_LOADED(rd_kafka_consume_stop);
  CLEAVE_LOADED(rd_kafka_consume_callback_queue);
  CLEAVE_LOADED(rd_kafka_message_errstr);
  CLEAVE_LOADED(rd_kafka_message_headers);
  CLEAVE_LOADED(rd_kafka_header_get_last);
  CLEAVE_LOADED(rd_kafka_produceva);
  CLEAVE_LOADED(rd_kafka_flush);
};

/// Loads librdkafka when it is first called.
inline const Library& rd() {
  static const Library loaded;
  return loaded;
}

/// Something of librdkafka's, with the function that frees it.
template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

}  // namespace cleave::io::kafka
