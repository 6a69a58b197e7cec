"""Writes an order to each format's topic, and prints who wrote the orders that it then reads there."""

import sys
from pathlib import Path

import money_pb2
import order_pb2
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

bootstrap, write_url, read_url, count = sys.argv[1:]
writing, reading = SchemaRegistryClient({"url": write_url}), SchemaRegistryClient({"url": read_url})


def order_schema(kind: str, suffix: str, name: str) -> Schema:
    writing.register_schema(f"money.{suffix}", Schema(Path(f"money.{suffix}").read_text(), kind))
    return Schema(Path(f"order.{suffix}").read_text(), kind, [SchemaReference(name, f"money.{suffix}", 1)])


order = {"by": "python", "price": {"cents": 250}}
message = order_pb2.Basket.Order(by="python", price=money_pb2.Money(cents=250))
producer = Producer({"bootstrap.servers": bootstrap})
for conf in ({}, {"schema.id.serializer": header_schema_id_serializer, "auto.register.schemas": False}):
    for topic, serialize, value in (
        ("avro", AvroSerializer(writing, order_schema("AVRO", "avsc", "common.Money"), conf=dict(conf)), order),
        ("json", JSONSerializer(order_schema("JSON", "json", "money.json"), writing, conf=dict(conf)), order),
        ("protobuf", ProtobufSerializer(order_pb2.Basket.Order, writing, conf=dict(conf)), message),
    ):
        headers: list[tuple[str, bytes]] = []
        encoded = serialize(value, SerializationContext(topic, MessageField.VALUE, headers))
        producer.produce(topic, encoded, headers=headers)
assert producer.flush(60) == 0

try:
    writing.register_schema("avro-value", Schema('"string"', "AVRO"))
    sys.exit("an incompatible schema was taken")
except SchemaRegistryError as refusal:
    assert refusal.http_status_code == 409, refusal

consumer = Consumer({"bootstrap.servers": bootstrap, "group.id": "python"})
for topic, deserialize in (
    ("avro", AvroDeserializer(reading)),
    ("json", JSONDeserializer(None, schema_registry_client=reading)),
    ("protobuf", ProtobufDeserializer(order_pb2.Basket.Order, schema_registry_client=reading)),
):
    consumer.assign([TopicPartition(topic, 0, 0)])
    for record in consumer.consume(int(count), 60):
        read = deserialize(record.value(), SerializationContext(topic, MessageField.VALUE, record.headers()))
        print(topic, *((read.by, read.price.cents) if topic == "protobuf" else (read["by"], read["price"]["cents"])))
consumer.close()
