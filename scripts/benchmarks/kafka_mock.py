"""librdkafka's mock cluster, in this process and on loopback. The tests use it too."""

import ctypes
from ctypes import c_char_p, c_size_t, c_void_p

PRODUCE = 0


class MockCluster:
    """Brokers are numbered from 1. A partition keeps only its last 5 MiB."""

    def __init__(self, brokers: int = 1) -> None:
        self.library = ctypes.CDLL("librdkafka.so.1")
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(self.library, f"rd_kafka_{name}").restype = c_void_p
        self.library.rd_kafka_mock_cluster_bootstraps.restype = c_char_p
        reason = ctypes.create_string_buffer(512)
        settings = c_void_p(self.library.rd_kafka_conf_new())
        self.library.rd_kafka_conf_set(settings, b"log_level", b"0", reason, c_size_t(len(reason)))
        self.owner = c_void_p(self.library.rd_kafka_new(0, settings, reason, c_size_t(len(reason))))
        self.cluster = c_void_p(self.library.rd_kafka_mock_cluster_new(self.owner, brokers))
        self.brokers: str = self.library.rd_kafka_mock_cluster_bootstraps(self.cluster).decode()

    def close(self) -> None:
        self.library.rd_kafka_mock_cluster_destroy(self.cluster)
        self.library.rd_kafka_destroy(self.owner)

    def call(self, name: str, *arguments: int | str | c_size_t) -> None:
        """Calls `rd_kafka_mock_NAME` on the cluster."""
        given = [argument.encode() if isinstance(argument, str) else argument for argument in arguments]
        getattr(self.library, f"rd_kafka_mock_{name}")(self.cluster, *given)

    def create(self, topic: str, partitions: int) -> str:
        """Gives the topic's address. Broker 1 leads all of its partitions."""
        self.call("topic_create", topic, partitions, 1)
        for partition in range(partitions):
            self.call("partition_set_leader", topic, partition, 1)
        return f"kafka://{self.brokers}/{topic}"

    def answer(self, request: int, *answers: tuple[int, int]) -> None:
        """Has broker 1 give the next requests of a kind these error codes, each after so many milliseconds."""
        numbers = [number for answer in answers for number in answer]
        self.call("broker_push_request_error_rtts", 1, request, c_size_t(len(answers)), *numbers)
